#include "gateway/constraints/regex.h"

#include <ranges>
#include <string_view>
#include <vector>

#include "common/status.h"
#include "gateway/constraints/regex_syntax.h"

namespace tenon::gateway {
namespace {

using enum Language;
using Kind = RegexNode::Kind;

// What `node` matches, and then `rest`. If `generous`, one dialect is enough.
Language Prepend(const RegexNode& node, Language rest, bool generous,
                 Languages& languages) {
  if (!languages.budget().Spend(1)) return kNothing;
  const auto part_then = [&](Language next) {
    return Prepend(node.parts[0], next, generous, languages);
  };
  switch (node.kind) {
    case Kind::kSequence:
      for (const RegexNode& part : std::views::reverse(node.parts)) {
        rest = Prepend(part, rest, generous, languages);
      }
      return rest;
    case Kind::kChoice: {
      std::vector<Language> choices;
      choices.reserve(node.parts.size());
      for (const RegexNode& part : node.parts) {
        choices.push_back(Prepend(part, rest, generous, languages));
      }
      return languages.Or(choices);
    }
    case Kind::kCharacter:
      return languages.Step(
          generous ? node.chars.in_some_dialect : node.chars.in_every_dialect,
          rest);
    case Kind::kRepeat: {
      const auto [min, max] = node.repeats;
      Language tail = rest;
      if (node.repeats.bounded()) {
        for (int i = min; i < max && languages.budget().Spend(1); ++i) {
          tail = languages.Or({rest, part_then(tail)});
        }
      } else {
        tail = languages.Declare();
        languages.Define(tail, languages.Or({rest, part_then(tail)}));
      }
      for (int i = 0; i < min; ++i) tail = part_then(tail);
      return tail;
    }
    case Kind::kStart:
      return languages.AtStart(rest);
    case Kind::kEnd: {
      // Python's $ also matches before a last line break.
      const Language line_break = generous ? languages.Literal("\n") : kNothing;
      return languages.And({rest, languages.Or({kEmptyText, line_break})});
    }
    case Kind::kLookahead:
      return languages.And({rest, part_then(kAnything)});
    case Kind::kNegativeLookahead:
      return languages.And(
          {rest, languages.Not(
                     Prepend(node.parts[0], kAnything, !generous, languages))});
  }
  return kNothing;
}

Language Search(const RegexNode& node, bool generous, Languages& languages) {
  const Language here = Prepend(node, kAnything, generous, languages);
  const Languages::Moves past_start = languages.Next(here);
  if (!past_start.accepts && past_start.steps.empty()) {
    return languages.Begin(here);
  }
  const Language somewhere = languages.Declare();
  languages.Define(
      somewhere,
      languages.Or({here, languages.Step(CharSet::All(), somewhere)}));
  return languages.Begin(somewhere);
}

absl::StatusOr<RegexNode> Parse(std::string_view pattern,
                                Languages& languages) {
  constexpr int kStepsForByte = 8;
  languages.budget().Spend(kStepsForByte * pattern.size());
  return ParseRegex(pattern);
}

}  // namespace

absl::StatusOr<Occurrences> SearchRegex(std::string_view pattern,
                                        Languages& languages) {
  TENON_ASSIGN_OR_RETURN(const RegexNode node, Parse(pattern, languages));
  return Occurrences{Search(node, /*generous=*/false, languages),
                     Search(node, /*generous=*/true, languages)};
}

absl::StatusOr<Language> MatchRegex(std::string_view pattern,
                                    Languages& languages) {
  TENON_ASSIGN_OR_RETURN(const RegexNode node, Parse(pattern, languages));
  return languages.Begin(
      Prepend(node, kEmptyText, /*generous=*/false, languages));
}

}  // namespace tenon::gateway
