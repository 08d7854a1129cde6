#ifndef TENON_GATEWAY_OPENAI_RESPONSE_SINK_H_
#define TENON_GATEWAY_OPENAI_RESPONSE_SINK_H_

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "gateway/generation/sink.h"
#include "gateway/http/exchange.h"
#include "gateway/openai/choice_writer.h"
#include "gateway/openai/generation_request.h"

namespace tenon::gateway::openai {

// Where the responses of text and chat completions differ.
struct ResponseLayout {
  std::string_view id_prefix;
  std::string_view object;
  // Further members, each after a comma. A stream has them in its first chunk.
  std::string first_members;
  // Whether a stream opens each choice with a chunk that has no token.
  bool opens_choices = false;
  std::vector<std::unique_ptr<ChoiceWriter>> choices;
};

// Makes the sink that answers `request`, streamed or whole. It sends nothing
// before the first token, so that an early failure gets its own HTTP status. A
// whole response fails past `max_response_bytes`.
//
// Making it does not touch `exchange`, and may be done on any thread.
std::unique_ptr<GenerationSink> MakeResponseSink(
    const GenerationRequest& request, ResponseLayout layout,
    std::string_view model_name, size_t max_response_bytes,
    std::shared_ptr<http::Exchange> exchange);

}  // namespace tenon::gateway::openai

#endif  // TENON_GATEWAY_OPENAI_RESPONSE_SINK_H_
