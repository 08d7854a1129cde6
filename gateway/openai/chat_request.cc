#include "gateway/openai/chat_request.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "common/status.h"
#include "gateway/generation/chat_prompt.h"
#include "gateway/openai/chat_answer.h"
#include "gateway/openai/output_format.h"
#include "gateway/openai/request_fields.h"
#include "gateway/openai/tool_fields.h"
#include "gateway/text/ordered_json.h"
#include "gateway/text/utf8.h"
#include "gateway/tools/reasoning.h"
#include "nlohmann/json.hpp"

namespace tenon::gateway::openai {
namespace {

// A template finds its variables by linear search.
constexpr size_t kMaxTemplateVariables = 256;

constexpr UnsupportedField kUnsupportedInPrompt[] = {
    {"chat_template", "null"},
    {"functions", "[]"},
};

constexpr UnsupportedField kUnsupportedInMessage[] = {
    {"audio", "null"},
    {"function_call", "null"},
};

constexpr UnsupportedField kUnsupportedInAnswer[] = {
    {"audio", "null"},
    {"echo", "false"},
    {"modalities", R"(["text"])"},
    {"web_search_options", "null"},
};

// Parts are joined by line breaks, as vLLM joins them.
absl::StatusOr<std::string> ReadContent(JsonField content) {
  if (content.is_string()) return std::string(*content.String());
  if (!content.is_array()) {
    return content.Invalid("must be a string or an array of text parts");
  }
  std::vector<std::string_view> texts;
  TENON_RETURN_IF_ERROR(
      content.ForEachElement([&](JsonField part) -> absl::Status {
        TENON_ASSIGN_OR_RETURN(const auto type, part["type"].String());
        if (type != "text") {
          return part["type"].Invalid("is ", Quote(type),
                                      ", but only 'text' is supported");
        }
        TENON_ASSIGN_OR_RETURN(texts.emplace_back(), part["text"].String());
        return absl::OkStatus();
      }));
  return absl::StrJoin(texts, "\n");
}

// Clients and templates differ in which of the two names they use.
void ShareReasoning(JsonField message, OrderedJson& prepared) {
  for (const char* name : {"reasoning", "reasoning_content"}) {
    if (!message[name].is_string()) continue;
    prepared["reasoning"] = *message[name].String();
    prepared["reasoning_content"] = *message[name].String();
    if (!message[name].String()->empty()) return;
  }
}

// Makes `ordered`, the same message as `message`, into what a template expects.
absl::Status PrepareMessage(JsonField message, EarlierCallReader& call_reader,
                            OrderedJson& ordered) {
  if (!message.is_object()) return message.Invalid("must be an object");
  TENON_RETURN_IF_ERROR(RequireNeutral(message, kUnsupportedInMessage));
  TENON_ASSIGN_OR_RETURN(const auto role, message["role"].String());
  std::string content;
  if (message["content"].present() || role != "assistant") {
    TENON_ASSIGN_OR_RETURN(content, ReadContent(message["content"]));
  }
  // Clients send back the answers they got with every unset member as null, and
  // templates take the mere presence of a key such as "tool_calls" as a signal.
  auto& members = ordered.get_ref<OrderedJson::object_t&>();
  OrderedJson::object_t kept;
  kept.reserve(members.size() + 2);
  for (auto& [key, value] : members) {
    if (value.is_null()) continue;
    if (key == "tool_calls") {
      TENON_ASSIGN_OR_RETURN(value, call_reader.Read(message, value));
      if (value.empty()) continue;
    }
    kept.emplace_back(key, std::move(value));
  }
  kept["content"] = std::move(content);
  ordered = std::move(kept);
  if (role == "assistant") ShareReasoning(message, ordered);
  return absl::OkStatus();
}

absl::Status ReadMessages(JsonField messages, const Dialect& dialect,
                          OrderedJson& ordered, Chat& chat) {
  TENON_ASSIGN_OR_RETURN(const size_t count, messages.ArraySize());
  if (count == 0) return messages.Invalid("is empty");
  chat.messages = std::move(ordered["messages"]);
  EarlierCallReader call_reader(dialect);
  for (size_t i = 0; i < count; ++i) {
    TENON_RETURN_IF_ERROR(
        PrepareMessage(messages.at(i), call_reader, chat.messages[i]));
  }
  return absl::OkStatus();
}

absl::Status ReadVariables(JsonField body, OrderedJson& ordered, Chat& chat) {
  if (const JsonField field = body["chat_template_kwargs"]; field.present()) {
    if (!field.is_object()) return field.Invalid("must be an object");
    if (field["messages"].present()) {
      return field["messages"].Invalid("cannot replace the request's messages");
    }
    chat.variables = std::move(ordered["chat_template_kwargs"]);
    if (chat.variables.size() > kMaxTemplateVariables) {
      return field.Invalid("has ", chat.variables.size(),
                           " entries; the limit is ", kMaxTemplateVariables);
    }
  }
  // An empty list counts as none, which some templates tell apart.
  if (body["tools"].at(0).present()) chat.variables["tools"] = ordered["tools"];
  // Fields of the request that mean something only to a template.
  if (const JsonField field = body["documents"]; field.present()) {
    TENON_RETURN_IF_ERROR(field.ArraySize().status());
    chat.variables.emplace("documents", std::move(ordered["documents"]));
  }
  if (const JsonField field = body["reasoning_effort"]; field.present()) {
    TENON_ASSIGN_OR_RETURN(const std::string_view effort, field.String());
    chat.variables.emplace("reasoning_effort", effort);
  }
  return absl::OkStatus();
}

absl::Status ReadEnding(JsonField body, Chat& chat) {
  const JsonField continues = body["continue_final_message"];
  TENON_ASSIGN_OR_RETURN(chat.continue_final_message, continues.BoolOr(false));
  TENON_ASSIGN_OR_RETURN(
      chat.add_generation_prompt,
      body["add_generation_prompt"].BoolOr(!chat.continue_final_message));
  if (chat.continue_final_message && chat.add_generation_prompt) {
    return continues.Invalid("and 'add_generation_prompt' cannot both be true");
  }
  return absl::OkStatus();
}

absl::Status ReadLogprobs(JsonField body, GenerationSpec& spec) {
  TENON_ASSIGN_OR_RETURN(const bool wanted, body["logprobs"].BoolOr(false));
  int alternatives = 0;
  if (const JsonField field = body["top_logprobs"]; field.present()) {
    TENON_ASSIGN_OR_RETURN(alternatives, field.Integer(0, kMaxTopLogprobs));
    if (alternatives > 0 && !wanted) {
      return field.Invalid("needs 'logprobs' to be true");
    }
  }
  if (wanted) spec.top_logprobs = alternatives;
  return absl::OkStatus();
}

struct ChatPrompt {
  std::string text;
  Thinking thinking = Thinking::kOver;
};

// Takes the messages and variables out of `ordered`.
absl::StatusOr<ChatPrompt> ReadPrompt(JsonField body, OrderedJson& ordered,
                                      const TextConfig& config) {
  TENON_RETURN_IF_ERROR(RequireNeutral(body, kUnsupportedInPrompt));
  Chat chat;
  TENON_RETURN_IF_ERROR(ReadEnding(body, chat));
  TENON_RETURN_IF_ERROR(
      ReadMessages(body["messages"], config.dialect, ordered, chat));
  TENON_RETURN_IF_ERROR(ReadVariables(body, ordered, chat));
  std::string continued;
  if (chat.continue_final_message) continued = chat.messages.back()["content"];
  ChatPrompt prompt;
  TENON_ASSIGN_OR_RETURN(prompt.text, RenderChat(std::move(chat), config));
  prompt.thinking =
      ThinkingAfter(prompt.text, continued, config.dialect.reasoning);
  return prompt;
}

}  // namespace

absl::StatusOr<std::string> ReadChatPrompt(JsonField body,
                                           std::string_view body_text,
                                           const TextConfig& config) {
  TENON_ASSIGN_OR_RETURN(OrderedJson ordered,
                         ParseBodyInOrder(body, body_text));
  TENON_RETURN_IF_ERROR(ReadToolUse(body, config.dialect).status());
  TENON_ASSIGN_OR_RETURN(ChatPrompt prompt, ReadPrompt(body, ordered, config));
  return std::move(prompt.text);
}

absl::StatusOr<ChatRequest> ReadChatRequest(JsonField body,
                                            std::string_view body_text,
                                            const TextConfig& config,
                                            const RequestLimits& limits) {
  ChatRequest request;
  GenerationSpec& spec = request.spec;
  UseChatDefaults(spec);
  TENON_RETURN_IF_ERROR(RequireNeutral(body, kUnsupportedInAnswer));
  TENON_RETURN_IF_ERROR(ReadSharedFields(body, limits, request));
  TENON_RETURN_IF_ERROR(ReadLogprobs(body, spec));
  if (body["max_completion_tokens"].present()) {
    spec.max_tokens_field = "max_completion_tokens";
  }
  if (const JsonField field = body[spec.max_tokens_field]; field.present()) {
    TENON_ASSIGN_OR_RETURN(spec.max_tokens, field.Integer(1, INT32_MAX));
  }
  TENON_ASSIGN_OR_RETURN(OrderedJson ordered,
                         ParseBodyInOrder(body, body_text));
  TENON_ASSIGN_OR_RETURN(const ToolUse tools,
                         ReadToolUse(body, config.dialect));
  TENON_ASSIGN_OR_RETURN(ChatPrompt prompt, ReadPrompt(body, ordered, config));
  spec.prompts.emplace_back(std::move(prompt.text));
  // With no functions to choose from, these two choices ask for plain text.
  if (!body["function_call"].Equals(R"("auto")")) {
    TENON_RETURN_IF_ERROR(RequireNeutral(body["function_call"], R"("none")"));
  }
  TENON_ASSIGN_OR_RETURN(
      request.answer_form,
      ChooseAnswerForm(tools, prompt.thinking, config.dialect));
  TENON_RETURN_IF_ERROR(
      ReadChatConstraint(body, ordered, tools, request.answer_form, spec));
  request.reports_reasoning =
      config.dialect.reasoning != ReasoningFormat::kNone;
  spec.continues_text = body["continue_final_message"].Equals("true");
  return request;
}

}  // namespace tenon::gateway::openai
