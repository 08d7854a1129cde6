#include "gateway/constraints/text_grammar.h"

#include <string>
#include <string_view>
#include <vector>

#include "gateway/constraints/checked_rule.h"
#include "gateway/constraints/language_rules.h"
#include "gateway/constraints/regex.h"

namespace tenon::gateway {

absl::StatusOr<std::string> AddRegex(std::string_view pattern,
                                     std::string_view path, Grammar& grammar) {
  const absl::StatusOr<Language> texts =
      MatchRegex(pattern, grammar.languages());
  if (!texts.ok()) return BadPath(path, texts.status().message());
  return CheckRule(AddLanguage(*texts, Spelling::kPlain, grammar), path,
                   grammar);
}

absl::StatusOr<std::string> AddChoices(
    const std::vector<std::string_view>& choices, std::string_view path,
    Grammar& grammar) {
  const Grammar::Rule rule = grammar.NewRule();
  for (const std::string_view choice : choices) {
    if (!grammar.budget().Spend(1 + choice.size())) break;
    grammar.Add(rule, {EbnfLiteral(choice)});
  }
  return CheckRule(rule, path, grammar);
}

}  // namespace tenon::gateway
