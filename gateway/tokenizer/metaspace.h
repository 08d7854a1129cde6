#ifndef TENON_GATEWAY_TOKENIZER_METASPACE_H_
#define TENON_GATEWAY_TOKENIZER_METASPACE_H_

#include <string>

#include "absl/status/statusor.h"
#include "gateway/text/json_field.h"

namespace tenon::gateway {

// SentencePiece's way with spaces: the settings of a Metaspace pre-tokenizer or
// decoder.
struct Metaspace {
  enum class Prepend { kAlways, kFirst, kNever };

  static absl::StatusOr<Metaspace> Load(JsonField config);

  // The character that stands for a space.
  std::string mark;
  // Which stretches of a text get a mark in front.
  Prepend prepend = Prepend::kAlways;
  // Whether each mark starts a word.
  bool split = true;
};

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TOKENIZER_METASPACE_H_
