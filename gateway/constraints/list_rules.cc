#include "gateway/constraints/list_rules.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace tenon::gateway {
namespace {

using Rule = Grammar::Rule;
using Presence = ListShape::Presence;

// The only white space. It is fixed, so a model cannot spend its tokens on it.
std::string Separator(int written) { return written > 0 ? ", " : ""; }

std::string Closing(const ListShape& shape) {
  return EbnfLiteral(shape.brackets.substr(1));
}

void AddOthers(const ListShape& shape, int written, Rule rule,
               Grammar& grammar) {
  const Count rest = shape.count.After(written + 1);
  if (rest.min > rest.max || (shape.others_may_merge && rest.min > 0)) return;
  std::vector<Grammar::Symbol> symbols = {*shape.other};
  if (written > 0) symbols.insert(symbols.begin(), EbnfLiteral(", "));
  if (rest.max == 0) {
    symbols.emplace_back(Closing(shape));
  } else {
    const Rule more = grammar.Shared(
        absl::StrCat("more ", shape.other->index), [&](Rule defined) {
          grammar.Add(defined, {EbnfLiteral(", "), *shape.other});
        });
    symbols.emplace_back(
        more, absl::StrCat("{", rest.min, ",",
                           rest.bounded() ? absl::StrCat(rest.max) : "", "}"));
    symbols.emplace_back(Closing(shape));
  }
  grammar.Add(rule, symbols);
}

}  // namespace

void AddList(const ListShape& shape, Rule rule, Grammar& grammar) {
  const Count count = shape.count;
  // Past this, how many were written makes no difference.
  const bool max_matters =
      count.bounded() && (shape.other || count.max < shape.entries.size());
  const int most_counted = max_matters ? count.max : std::max(count.min, 1);

  // The rules for the rest of the list, by how many entries were written.
  std::map<int, Rule> here = {{0, grammar.NewRule()}};
  grammar.Add(rule, {EbnfLiteral(shape.brackets.substr(0, 1)), here[0]});
  for (const ListShape::Entry& entry : shape.entries) {
    if (!grammar.budget().Spend(here.size() * (1 + entry.text.size()))) return;
    std::map<int, Rule> next;
    const auto then = [&](int written) {
      const auto [found, is_new] =
          next.try_emplace(std::min(written, most_counted));
      if (is_new) found->second = grammar.NewRule();
      return found->second;
    };
    for (const auto& [written, rest] : here) {
      if (written < count.max) {
        std::vector<Grammar::Symbol> symbols;
        const std::string text = Separator(written) + entry.text;
        if (!text.empty()) symbols.emplace_back(EbnfLiteral(text));
        if (entry.value) symbols.emplace_back(*entry.value);
        symbols.emplace_back(then(written + 1));
        grammar.Add(rest, symbols);
      }
      if (entry.presence == Presence::kOptional) {
        grammar.Add(rest, {then(written)});
      } else if (entry.presence == Presence::kUnlessEnded &&
                 written >= count.min) {
        grammar.Add(rest, {Closing(shape)});
      }
    }
    here = std::move(next);
  }
  for (const auto& [written, rest] : here) {
    if (written >= count.min) grammar.Add(rest, {Closing(shape)});
    if (shape.other) AddOthers(shape, written, rest, grammar);
  }
}

}  // namespace tenon::gateway
