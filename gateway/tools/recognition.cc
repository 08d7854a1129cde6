#include "gateway/tools/recognition.h"

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "gateway/text/ordered_json.h"
#include "nlohmann/json.hpp"

namespace tenon::gateway {
namespace {

constexpr std::string_view kTools = R"([{"type": "function", "function": {
    "name": "sample_tool", "description": "A sample.", "parameters": {
      "type": "object", "required": ["key"],
      "properties": {"key": {"type": "string", "description": "A key."}}}}}])";

constexpr std::string_view kQuestion = R"({"role": "user", "content": "Hi"})";

// Some templates insist on an id of nine characters.
constexpr std::string_view kCallAndResult = R"(
    {"role": "assistant", "content": "", "tool_calls": [
      {"id": "sample123", "type": "function", "function":
        {"name": "sample_tool", "arguments": {"key": "sample_value"}}}]},
    {"role": "tool", "tool_call_id": "sample123", "content": "Done"})";

// The prompt without its whitespace, or none if the template fails.
std::optional<std::string> RenderSample(const ChatTemplate& chat_template,
                                        std::string_view messages) {
  absl::StatusOr<std::string> prompt = chat_template.Render(ParseOrderedJson(
      absl::StrCat(R"({"add_generation_prompt": true, "tools": )", kTools,
                   R"(, "messages": [)", messages, "]}")));
  if (!prompt.ok()) return std::nullopt;
  std::erase_if(*prompt, absl::ascii_isspace);
  return *std::move(prompt);
}

std::optional<CallFormat> FormatIn(std::string_view prompt) {
  // The instructions count too, for a template that leaves out earlier calls.
  for (const std::string_view key : {R"({"name":)", R"({"arguments":)"}) {
    if (absl::StrContains(prompt, absl::StrCat(kCallStart, key))) {
      return CallFormat::kHermes;
    }
  }
  if (absl::StrContains(prompt, R"(<|end_header_id|>{"name":"sample_tool",)"
                                R"("parameters":{"key":"sample_value"}})")) {
    return CallFormat::kLlama3Json;
  }
  return std::nullopt;
}

}  // namespace

Dialect RecognizeDialect(const ChatTemplate& chat_template,
                         const DialectOptions& options) {
  const bool thinks = absl::StrContains(chat_template.source(), kThinkStart) ||
                      absl::StrContains(chat_template.source(), kThinkEnd);
  Dialect dialect{
      .calls = options.calls,
      .reasoning = options.reasoning.value_or(thinks ? ReasoningFormat::kMarked
                                                     : ReasoningFormat::kNone)};
  if (dialect.calls) return dialect;

  const auto offer = RenderSample(chat_template, kQuestion);
  const auto exchange =
      RenderSample(chat_template, absl::StrCat(kQuestion, ",", kCallAndResult));
  dialect.calls = FormatIn(exchange.value_or(offer.value_or("")));
  dialect.drops_tools = offer && !absl::StrContains(*offer, "sample_tool");
  dialect.drops_earlier_calls =
      exchange && !absl::StrContains(*exchange, "sample_value");
  return dialect;
}

}  // namespace tenon::gateway
