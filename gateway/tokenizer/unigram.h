#ifndef TENON_GATEWAY_TOKENIZER_UNIGRAM_H_
#define TENON_GATEWAY_TOKENIZER_UNIGRAM_H_

#include <memory>

#include "absl/status/statusor.h"
#include "gateway/text/json_field.h"
#include "gateway/tokenizer/word_model.h"

namespace tenon::gateway {

// The spelling whose tokens have the highest sum of scores, as in
// SentencePiece.
absl::StatusOr<std::unique_ptr<WordModel>> LoadUnigram(JsonField config,
                                                       TokenSink on_token);

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TOKENIZER_UNIGRAM_H_
