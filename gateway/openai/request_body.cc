#include "gateway/openai/request_body.h"

#include <cstddef>
#include <string_view>

#include "common/status.h"

namespace tenon::gateway::openai {

absl::StatusOr<JsonDocument> ParseBody(std::string_view body,
                                       const RequestLimits& limits) {
  size_t values = 1;
  size_t structures = 0;
  bool in_string = false;
  for (size_t i = 0; i < body.size(); ++i) {
    const char c = body[i];
    if (in_string) {
      if (c == '\\') ++i;
      in_string = c != '"';
    } else if (c == ',') {
      ++values;
    } else if (c == '"' || c == '[' || c == '{') {
      ++structures;
      in_string = c == '"';
    }
  }
  if (values > limits.max_json_values) {
    return InvalidArgument("the body has more than ", limits.max_json_values,
                           " values");
  }
  if (structures > limits.max_json_structures) {
    return InvalidArgument("the body has more than ",
                           limits.max_json_structures,
                           " strings, arrays and objects");
  }
  return JsonDocument::Parse(body);
}

}  // namespace tenon::gateway::openai
