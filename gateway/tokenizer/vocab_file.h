#ifndef TENON_GATEWAY_TOKENIZER_VOCAB_FILE_H_
#define TENON_GATEWAY_TOKENIZER_VOCAB_FILE_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace tenon::gateway {

// Turns a vocab.txt, which has one WordPiece token on each line, into the JSON
// object of tokens and ids that tokenizer.json has. `max_tokens` is the size of
// the model's table: a blank line takes an id only if all lines then fit in it.
absl::StatusOr<std::string> VocabFileToJson(std::string_view contents,
                                            size_t max_tokens);

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TOKENIZER_VOCAB_FILE_H_
