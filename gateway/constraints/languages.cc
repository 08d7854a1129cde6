#include "gateway/constraints/languages.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "gateway/text/code_point.h"

namespace tenon::gateway {
namespace {

using enum Language;

constexpr int kMaxDepth = 256;
constexpr int kStepsForTerm = 4;

template <typename T>
void SortDistinct(std::vector<T>& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace

Languages::Languages(WorkBudget& budget) : budget_(budget) {
  // In the order of Language's constants.
  Intern({.kind = Kind::kOr});
  Intern({.kind = Kind::kLength, .length = {0, 0}});
  Intern({.kind = Kind::kLength});
}

Language Languages::Intern(Term term) {
  std::vector<int32_t> key = {static_cast<int32_t>(term.kind), term.length.min,
                              term.length.max};
  for (const Language part : term.parts) {
    key.push_back(static_cast<int32_t>(part));
  }
  for (const auto& [first, last] : term.chars.ranges()) {
    key.insert(key.end(), {first, last});
  }
  if (!budget_.Spend(kStepsForTerm + key.size())) return kNothing;
  const auto [entry, is_new] = numbers_.try_emplace(
      std::move(key), static_cast<Language>(terms_.size()));
  if (is_new) terms_.push_back(std::move(term));
  return entry->second;
}

Language Languages::Step(const CharSet& chars, Language rest) {
  if (rest == kNothing || chars.ranges().empty()) return kNothing;
  return Intern({.kind = Kind::kStep, .parts = {rest}, .chars = chars});
}

Language Languages::Literal(std::string_view text, Language rest) {
  std::vector<int32_t> points;
  while (!text.empty() && budget_.Spend(1)) {
    points.push_back(TakeCodePoint(text));
  }
  for (; !points.empty(); points.pop_back()) {
    rest = Step(CharSet::Of(points.back()), rest);
  }
  return rest;
}

Language Languages::Length(Count count) {
  if (count.min > count.max) return kNothing;
  return Intern({.kind = Kind::kLength, .length = count});
}

Language Languages::Or(const std::vector<Language>& parts) {
  return Combine(Kind::kOr, parts);
}

Language Languages::And(const std::vector<Language>& parts) {
  return Combine(Kind::kAnd, parts);
}

// Flat, sorted and distinct parts keep the number of states finite.
Language Languages::Combine(Kind kind, const std::vector<Language>& parts) {
  const Language neutral = kind == Kind::kOr ? kNothing : kAnything;
  const Language absorbing = kind == Kind::kOr ? kAnything : kNothing;
  std::vector<Language> flat;
  for (const Language part : parts) {
    if (part == absorbing) return absorbing;
    if (const Term& term = At(part); term.kind == kind) {
      if (!budget_.Spend(term.parts.size())) return kNothing;
      flat.insert(flat.end(), term.parts.begin(), term.parts.end());
    } else if (part != neutral) {
      flat.push_back(part);
    }
  }
  SortDistinct(flat);
  if (flat.size() <= 1) return flat.empty() ? neutral : flat[0];
  return Intern({.kind = kind, .parts = std::move(flat)});
}

Language Languages::Not(Language language) {
  if (language == kNothing) return kAnything;
  if (language == kAnything) return kNothing;
  return Intern({.kind = Kind::kNot, .parts = {language}});
}

Language Languages::Declare() {
  budget_.Spend(kStepsForTerm);
  terms_.push_back({.kind = Kind::kDeclared});
  return static_cast<Language>(terms_.size() - 1);
}

void Languages::Define(Language declared, Language definition) {
  At(declared).parts = {definition};
}

Language Languages::Named(std::string_view name,
                          absl::FunctionRef<Language()> build) {
  if (!named_.contains(name)) named_.emplace(name, build());
  return named_.at(name);
}

Language Languages::AtStart(Language rest) {
  return Intern({.kind = Kind::kAtStart, .parts = {rest}});
}

Language Languages::Begin(Language whole_text) {
  const Moves moves = Next(whole_text, /*at_start=*/true);
  std::vector<Language> parts = {moves.accepts ? kEmptyText : kNothing};
  for (const auto& [chars, rest] : moves.steps) {
    parts.push_back(Step(chars, rest));
  }
  return Or(parts);
}

Languages::Moves Languages::Next(Language language, bool at_start) {
  const auto [accepts, rows] = Expand(language, at_start, /*depth=*/0);
  std::map<Language, std::vector<CharSet::Range>> ranges;
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto [first, rest] = rows[i];
    if (rest == kNothing) continue;
    ranges[rest].emplace_back(
        first, i + 1 < rows.size() ? rows[i + 1].first - 1 : kLastCodePoint);
  }
  Moves moves{.accepts = accepts};
  for (auto& [rest, chars] : ranges) {
    moves.steps.emplace_back(CharSet(std::move(chars)), rest);
  }
  return moves;
}

bool Languages::Matches(Language language, std::string_view text) {
  while (!text.empty() && language != kNothing && language != kAnything) {
    language = Expand(language, false, 0).After(TakeCodePoint(text));
  }
  return Expand(language, false, 0).accepts;
}

std::pair<Count, Language> Languages::SplitLength(Language language) {
  std::vector<Language> parts = {language};
  if (At(language).kind == Kind::kAnd) parts = At(language).parts;
  Count length;
  for (Language& part : parts) {
    if (At(part).kind != Kind::kLength) continue;
    length.Narrow(At(std::exchange(part, kAnything)).length);
  }
  return {length, And(parts)};
}

Language Languages::Table::After(int32_t point) const {
  const auto later = std::ranges::upper_bound(
      rows, point, {}, &std::pair<int32_t, Language>::first);
  return std::prev(later)->second;
}

Languages::Table Languages::Expand(Language language, bool at_start,
                                   int depth) {
  if (depth > kMaxDepth) budget_.Exhaust();
  // A copy, because `terms_` grows meanwhile.
  const Term term = At(language);
  // A loop that comes round without taking a character adds nothing.
  if (!budget_.Spend(kStepsForTerm + term.parts.size() +
                     term.chars.ranges().size()) ||
      term.expanding) {
    return {};
  }
  Table table;
  switch (term.kind) {
    case Kind::kStep:
      for (const auto& [first, last] : term.chars.ranges()) {
        if (first == 0) table.rows.clear();
        table.rows.emplace_back(first, term.parts[0]);
        if (last < kLastCodePoint) table.rows.emplace_back(last + 1, kNothing);
      }
      return table;
    case Kind::kLength:
      return {term.length.min == 0, {{0, Length(term.length.After(1))}}};
    case Kind::kNot:
      table = Expand(term.parts[0], at_start, depth + 1);
      table.accepts = !table.accepts;
      for (auto& [first, rest] : table.rows) rest = Not(rest);
      return table;
    case Kind::kAtStart:
      return at_start ? Expand(term.parts[0], at_start, depth + 1) : table;
    case Kind::kDeclared:
      At(language).expanding = true;
      table = Expand(term.parts[0], at_start, depth + 1);
      At(language).expanding = false;
      return table;
    case Kind::kOr:
    case Kind::kAnd:
      break;
  }
  std::vector<Table> tables;
  tables.reserve(term.parts.size());
  for (const Language part : term.parts) {
    tables.push_back(Expand(part, at_start, depth + 1));
  }
  return Merge(term.kind, tables);
}

Languages::Table Languages::Merge(Kind kind, const std::vector<Table>& tables) {
  Table merged{.accepts = kind == Kind::kOr
                              ? std::ranges::any_of(tables, &Table::accepts)
                              : std::ranges::all_of(tables, &Table::accepts),
               .rows = {}};
  std::vector<int32_t> firsts = {0};
  for (const Table& table : tables) {
    for (const auto& [first, rest] : table.rows) firsts.push_back(first);
  }
  SortDistinct(firsts);
  if (!budget_.Spend(firsts.size() * tables.size())) return {};
  std::vector<Language> parts;
  for (const int32_t first : firsts) {
    parts.clear();
    for (const Table& table : tables) parts.push_back(table.After(first));
    const Language rest = Combine(kind, parts);
    if (merged.rows.empty() || merged.rows.back().second != rest) {
      merged.rows.emplace_back(first, rest);
    }
  }
  return merged;
}

}  // namespace tenon::gateway
