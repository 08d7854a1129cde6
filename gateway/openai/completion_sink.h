#ifndef TENON_GATEWAY_OPENAI_COMPLETION_SINK_H_
#define TENON_GATEWAY_OPENAI_COMPLETION_SINK_H_

#include <cstddef>
#include <memory>
#include <string_view>

#include "gateway/generation/generation.h"
#include "gateway/generation/sink.h"
#include "gateway/http/exchange.h"
#include "gateway/openai/completion_request.h"

namespace tenon::gateway::openai {

// Makes the sink that answers `request`, streamed or whole. It sends nothing
// before the first token, so that an early failure gets its own HTTP status. A
// whole response fails past `max_response_bytes`.
//
// Making it does not touch `exchange`, and may be done on any thread.
std::unique_ptr<GenerationSink> MakeCompletionSink(
    const CompletionRequest& request, const Generation& generation,
    std::string_view model_name, size_t max_response_bytes,
    std::shared_ptr<http::Exchange> exchange);

}  // namespace tenon::gateway::openai

#endif  // TENON_GATEWAY_OPENAI_COMPLETION_SINK_H_
