#ifndef TENON_GATEWAY_TOKENIZER_PRE_TOKENIZER_H_
#define TENON_GATEWAY_TOKENIZER_PRE_TOKENIZER_H_

#include <functional>
#include <string_view>

#include "absl/status/statusor.h"
#include "gateway/text/json_field.h"
#include "gateway/tokenizer/split.h"

namespace tenon::gateway {

// Splits non-empty, valid UTF-8 into the words that the model sees, and stops
// at the sink's first error. `leading` says that nothing, not even an added
// token, comes before `text`. Thread-safe.
using PreTokenizer = std::function<absl::Status(std::string_view text,
                                                bool leading, WordSink sink)>;

// An absent `config` makes the whole text one word.
absl::StatusOr<PreTokenizer> LoadPreTokenizer(JsonField config);

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TOKENIZER_PRE_TOKENIZER_H_
