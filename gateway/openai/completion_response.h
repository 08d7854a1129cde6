#ifndef TENON_GATEWAY_OPENAI_COMPLETION_RESPONSE_H_
#define TENON_GATEWAY_OPENAI_COMPLETION_RESPONSE_H_

#include <cstddef>

#include "absl/status/statusor.h"
#include "gateway/generation/generation.h"
#include "gateway/openai/generation_request.h"
#include "gateway/openai/response_sink.h"

namespace tenon::gateway::openai {

// The form of the answer to POST /v1/completions. InvalidArgument if the echoed
// prompts have more than `max_echo_bytes` of text, or of log-probabilities.
absl::StatusOr<ResponseLayout> LayOutCompletion(
    const GenerationRequest& request, const Generation& generation,
    size_t max_echo_bytes);

}  // namespace tenon::gateway::openai

#endif  // TENON_GATEWAY_OPENAI_COMPLETION_RESPONSE_H_
