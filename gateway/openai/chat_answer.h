// What the answers to a chat request may be. Errors blame a field.

#ifndef TENON_GATEWAY_OPENAI_CHAT_ANSWER_H_
#define TENON_GATEWAY_OPENAI_CHAT_ANSWER_H_

#include <optional>

#include "absl/status/statusor.h"
#include "gateway/generation/spec.h"
#include "gateway/openai/tool_fields.h"
#include "gateway/text/ordered_json.h"
#include "gateway/tools/answer_parser.h"
#include "gateway/tools/dialect.h"
#include "gateway/tools/reasoning.h"

namespace tenon::gateway::openai {

// Fails if the model may choose to call a tool in a format that is not known.
absl::StatusOr<AnswerForm> ChooseAnswerForm(const ToolUse& use,
                                            Thinking thinking,
                                            const Dialect& dialect);

// None if `body` asks for nothing that needs enforcing. `use` was read from it.
absl::StatusOr<std::optional<Constraint>> ReadChatConstraint(
    const OrderedJson& body, const ToolUse& use, const AnswerForm& form);

}  // namespace tenon::gateway::openai

#endif  // TENON_GATEWAY_OPENAI_CHAT_ANSWER_H_
