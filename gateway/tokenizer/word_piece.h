#ifndef TENON_GATEWAY_TOKENIZER_WORD_PIECE_H_
#define TENON_GATEWAY_TOKENIZER_WORD_PIECE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "gateway/text/json_field.h"
#include "gateway/tokenizer/word_model.h"

namespace tenon::gateway {

// Greedy longest-match spelling, as in BERT.
absl::StatusOr<std::unique_ptr<WordModel>> LoadWordPiece(JsonField config,
                                                         TokenSink on_token);

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TOKENIZER_WORD_PIECE_H_
