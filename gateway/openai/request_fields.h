// Fields that several routes read alike. Errors blame the field.

#ifndef TENON_GATEWAY_OPENAI_REQUEST_FIELDS_H_
#define TENON_GATEWAY_OPENAI_REQUEST_FIELDS_H_

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "gateway/generation/request_limits.h"
#include "gateway/generation/spec.h"
#include "gateway/text/json_field.h"

namespace tenon::gateway::openai {

// NotFound if `field` names another model than `model_name`.
absl::Status CheckModel(JsonField field, std::string_view model_name);

// For a field that is not supported: it must be absent, or have the JSON value
// `neutral`, at which it changes nothing.
absl::Status RequireNeutral(JsonField field, std::string_view neutral);

struct UnsupportedField {
  std::string_view name;
  std::string_view neutral;
};

// The same for each of these members of `object`.
absl::Status RequireNeutral(JsonField object,
                            std::span<const UnsupportedField> fields);

// `list` must be an array of at most `max` entries.
absl::Status CheckCount(JsonField list, size_t max);

absl::StatusOr<TokenIds> ReadTokenIds(JsonField list);

// `field` is a string, a list of ids, or a list of either. Visits each string
// and each list of ids, and stops at the first error.
absl::Status ForEachPrompt(JsonField field, const RequestLimits& limits,
                           absl::FunctionRef<absl::Status(JsonField)> visit);

// Reads the prompts that ForEachPrompt visits.
absl::StatusOr<std::vector<Prompt>> ReadPrompts(JsonField field,
                                                const RequestLimits& limits);

}  // namespace tenon::gateway::openai

#endif  // TENON_GATEWAY_OPENAI_REQUEST_FIELDS_H_
