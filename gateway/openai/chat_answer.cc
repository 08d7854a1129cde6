#include "gateway/openai/chat_answer.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "gateway/text/json_field.h"

namespace tenon::gateway::openai {

absl::StatusOr<AnswerForm> ChooseAnswerForm(const ToolUse& use,
                                            Thinking thinking,
                                            const Dialect& dialect) {
  AnswerForm form{.thinking = thinking};
  if (use.callable.empty()) return form;
  if (!dialect.calls && !use.required) {
    return BadField("tools",
                    "need a 'tool_choice' of 'required' or a named function: "
                    "the chat template writes calls in a format that is not "
                    "supported. --tool-call-parser can name one that is");
  }
  // A grammar can impose any format, and this is the plainer.
  form.call_format = dialect.calls.value_or(CallFormat::kLlama3Json);
  auto names = std::make_shared<ToolNames>();
  for (const ToolUse::Tool& tool : use.callable) names->emplace(tool.name);
  form.tools = std::move(names);
  return form;
}

absl::StatusOr<std::optional<Constraint>> ReadChatConstraint(
    const OrderedJson& /*body*/, const ToolUse& use,
    const AnswerForm& /*form*/) {
  if (!use.callable.empty() &&
      (use.required || !use.parallel ||
       std::ranges::any_of(use.callable, &ToolUse::Tool::strict))) {
    return BadField("tools", "cannot be required, strict or limited to one");
  }
  return std::nullopt;
}

}  // namespace tenon::gateway::openai
