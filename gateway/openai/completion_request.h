#ifndef TENON_GATEWAY_OPENAI_COMPLETION_REQUEST_H_
#define TENON_GATEWAY_OPENAI_COMPLETION_REQUEST_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "gateway/generation/generation.h"
#include "gateway/generation/request_limits.h"

namespace tenon::gateway::openai {

struct CompletionRequest {
  GenerationSpec spec;
  bool stream = false;
  bool include_usage = false;
  bool return_token_ids = false;
};

// Parses the body of POST /v1/completions.
//
// Errors:
//   InvalidArgument: it is malformed, or a field is wrong or not supported.
//   NotFound: it asks for another model than `model_name`.
absl::StatusOr<CompletionRequest> ParseCompletionRequest(
    std::string_view body, std::string_view model_name,
    const RequestLimits& limits);

}  // namespace tenon::gateway::openai

#endif  // TENON_GATEWAY_OPENAI_COMPLETION_REQUEST_H_
