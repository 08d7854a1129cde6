#ifndef TENON_GATEWAY_OPENAI_CHAT_RESPONSE_H_
#define TENON_GATEWAY_OPENAI_CHAT_RESPONSE_H_

#include "gateway/generation/generation.h"
#include "gateway/openai/chat_request.h"
#include "gateway/openai/response_sink.h"

namespace tenon::gateway::openai {

// The form of the answer to POST /v1/chat/completions.
ResponseLayout LayOutChat(const ChatRequest& request,
                          const Generation& generation);

}  // namespace tenon::gateway::openai

#endif  // TENON_GATEWAY_OPENAI_CHAT_RESPONSE_H_
