#ifndef TENON_GATEWAY_TOKENIZER_BPE_H_
#define TENON_GATEWAY_TOKENIZER_BPE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "gateway/text/json_field.h"
#include "gateway/tokenizer/word_model.h"

namespace tenon::gateway {

// Byte-pair encoding, with or without byte fallback.
absl::StatusOr<std::unique_ptr<WordModel>> LoadBpe(JsonField config,
                                                   TokenSink on_token);

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TOKENIZER_BPE_H_
