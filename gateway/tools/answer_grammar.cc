#include "gateway/tools/answer_grammar.h"

#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gateway/constraints/ebnf.h"

namespace tenon::gateway {
namespace {

// AnswerParser drops these after the reasoning.
constexpr std::string_view kLineBreaks = R"("\n"? "\n"?)";

// With no bound, a bias toward line breaks would ask for calls without end.
constexpr std::string_view kParallelCalls = R"(call ("\n" call){0,31})";

std::string Rule(std::string_view name, std::string_view expression) {
  return absl::StrCat(name, " ::= ", expression, "\n");
}

// XGrammar has a fast path for this form, which must be a rule of its own.
std::string TextWithout(std::string_view marker) {
  return absl::StrCat("TagDispatch(excludes=(", EbnfLiteral(marker),
                      "), loop_after_dispatch=false)");
}

// Any text that starts with none of `markers`, and with none of the characters
// in the class `others`. No marker starts with another.
std::string TextNotStartingWith(const std::vector<std::string_view>& markers,
                                std::string others) {
  std::map<char, std::vector<std::string_view>> rests;
  for (const std::string_view marker : markers) {
    rests[marker.front()].push_back(marker.substr(1));
  }
  std::string alternatives;
  for (const auto& [first, rest] : rests) {
    others += first;
    if (rest.front().empty()) continue;
    absl::StrAppend(&alternatives, " | ", EbnfLiteral({&first, 1}), " ",
                    TextNotStartingWith(rest, ""));
  }
  return absl::StrCat("([^", others, "] any_text", alternatives, ")?");
}

// Defines `calls`.
std::string CallRules(const AllowedAnswers& allowed) {
  const bool is_hermes = allowed.call_format == CallFormat::kHermes;
  std::vector<std::string> tools;
  tools.reserve(allowed.tools.size());
  for (const auto& [name, arguments] : allowed.tools) {
    const std::string head = absl::StrCat(
        name, R"(", ")", is_hermes ? "arguments" : "parameters", R"(": )");
    tools.push_back(absl::StrCat(EbnfLiteral(head), " (", arguments, ")"));
  }
  const std::string rules =
      Rule("call_object", R"("{\"name\": \"" named_arguments "}")") +
      Rule("named_arguments", absl::StrJoin(tools, " | "));
  if (!is_hermes) {
    // Llama 3's templates refuse a message that has several calls.
    return rules + Rule("calls", EbnfLiteral(kPythonTag) + "? call_object");
  }
  return rules +
         Rule("call", absl::StrCat(EbnfLiteral(kCallStart),
                                   R"( "\n" call_object "\n" )",
                                   EbnfLiteral(kCallEnd))) +
         Rule("calls", allowed.parallel_calls ? kParallelCalls : "call");
}

// Defines `answer`.
std::string AnswerRules(const AllowedAnswers& allowed) {
  const std::string* content = std::get_if<std::string>(&allowed.content);
  if (allowed.tools.empty()) return Rule("answer", *content);
  const std::string rules = CallRules(allowed);
  if (content != nullptr) {
    return rules + Rule("answer", absl::StrCat("calls | (", *content, ")"));
  }
  if (std::holds_alternative<AllowedAnswers::NoContent>(allowed.content)) {
    return rules + Rule("answer", "calls");
  }
  if (allowed.call_format == CallFormat::kHermes) {
    return rules + Rule("answer", "prose | prose calls") +
           Rule("prose", TextWithout(kCallStart));
  }
  std::vector<std::string_view> markers = {"{", kPythonTag};
  if (allowed.thinking == Thinking::kOptional) markers.push_back(kThinkStart);
  return rules + Rule("answer", "calls | prose") +
         Rule("prose", TextNotStartingWith(markers, R"( \t\n\v\f\r)")) +
         Rule("any_text", R"([^\0]*)");
}

}  // namespace

Constraint ConstrainAnswer(const AllowedAnswers& allowed) {
  Constraint constraint;
  switch (allowed.thinking) {
    case Thinking::kOver:
      constraint.grammar = Rule("root", "answer");
      break;
    case Thinking::kBegun:
      constraint.start_after = kThinkEnd;
      constraint.grammar = Rule("root", absl::StrCat(kLineBreaks, " answer"));
      break;
    case Thinking::kOptional:
      // `start_after` would leave free an answer that has no reasoning.
      constraint.grammar =
          Rule("root", absl::StrCat("answer | ", EbnfLiteral(kThinkStart),
                                    " thought ", EbnfLiteral(kThinkEnd), " ",
                                    kLineBreaks, " answer")) +
          Rule("thought", TextWithout(kThinkEnd));
      break;
  }
  constraint.grammar += AnswerRules(allowed);
  return constraint;
}

}  // namespace tenon::gateway
