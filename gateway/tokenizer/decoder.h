#ifndef TENON_GATEWAY_TOKENIZER_DECODER_H_
#define TENON_GATEWAY_TOKENIZER_DECODER_H_

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "gateway/text/json_field.h"

namespace tenon::gateway {

// The "decoder" of tokenizer.json, in the form that streaming needs: steps that
// rewrite each token alone, then one that turns tokens into bytes, then one
// that strips the start of the whole text. Thread-safe.
struct Decoder {
  // Rewrites `token`, which is the `first` of a text or a later one.
  using Step = std::function<void(std::string& token, bool first)>;

  struct Spelling {
    std::string bytes;
    // Whether the token is one of byte fallback's.
    bool lone_byte = false;
  };

  // An absent `config` puts spaces between tokens. Steps in another order than
  // the one above are refused.
  static absl::StatusOr<Decoder> Load(JsonField config);

  Spelling Spell(std::string_view piece, bool first) const;

  std::vector<Step> steps;
  bool byte_level = false;
  bool byte_fallback = false;
  // A text loses up to `strip_count` of this character from its start.
  std::string strip_character;
  size_t strip_count = 0;
};

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TOKENIZER_DECODER_H_
