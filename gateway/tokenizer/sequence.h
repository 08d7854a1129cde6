#ifndef TENON_GATEWAY_TOKENIZER_SEQUENCE_H_
#define TENON_GATEWAY_TOKENIZER_SEQUENCE_H_

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "gateway/text/json_field.h"

namespace tenon::gateway {

// The steps of one stage of tokenizer.json, in order, with every Sequence
// replaced by the members of its list `list_key`. An absent `stage` has none.
// Fails if there are too many: each costs a pass over every prompt, and each
// of a pre-tokenizer's costs stack.
absl::StatusOr<std::vector<JsonField>> ListSteps(JsonField stage,
                                                 std::string_view list_key);

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TOKENIZER_SEQUENCE_H_
