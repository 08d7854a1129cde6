#ifndef TENON_GATEWAY_TOKENIZER_WORD_MODEL_H_
#define TENON_GATEWAY_TOKENIZER_WORD_MODEL_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"

namespace tenon::gateway {

// The "model" of tokenizer.json: a vocabulary, and a way to spell a word with
// it. Thread-safe.
class WordModel {
 public:
  virtual ~WordModel() = default;

  // Appends the tokens of `word`, which is valid UTF-8.
  virtual void Encode(std::string_view word,
                      std::vector<int32_t>& ids) const = 0;

  virtual void ForEachToken(
      absl::FunctionRef<void(std::string_view, int32_t id)> visit) const = 0;
};

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TOKENIZER_WORD_MODEL_H_
