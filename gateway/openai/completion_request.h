#ifndef TENON_GATEWAY_OPENAI_COMPLETION_REQUEST_H_
#define TENON_GATEWAY_OPENAI_COMPLETION_REQUEST_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "gateway/generation/request_limits.h"
#include "gateway/openai/generation_request.h"
#include "gateway/text/json_field.h"

namespace tenon::gateway::openai {

// Reads the body of POST /v1/completions. Errors blame a field that is wrong or
// not supported.
absl::StatusOr<GenerationRequest> ReadCompletionRequest(
    JsonField body, std::string_view body_text, const RequestLimits& limits);

}  // namespace tenon::gateway::openai

#endif  // TENON_GATEWAY_OPENAI_COMPLETION_REQUEST_H_
