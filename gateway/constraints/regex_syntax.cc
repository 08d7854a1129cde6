#include "gateway/constraints/regex_syntax.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "common/status.h"
#include "gateway/text/code_point.h"
#include "gateway/text/utf8.h"

namespace tenon::gateway {
namespace {

using Kind = RegexNode::Kind;

constexpr size_t kMaxBytes = 8192;
constexpr int kMaxGroupDepth = 32;

CharClass Exactly(const CharSet& chars) { return {chars, chars}; }

std::optional<CharClass> NamedClass(char letter) {
  const CharSet beyond_ascii = {{0x80, kLastCodePoint}};
  CharClass named;
  switch (absl::ascii_tolower(letter)) {
    case 'd':
      named = {{{'0', '9'}}, {{'0', '9'}, {0x660, kLastCodePoint}}};
      break;
    case 'w':
      named = Exactly({{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}});
      named.in_some_dialect = named.in_some_dialect | beyond_ascii;
      break;
    case 's':
      named = {{{'\t', '\r'}, {' ', ' '}},
               {{'\t', '\r'},
                {0x1C, ' '},
                {0x85, 0x85},
                {0xA0, 0xA0},
                {0x1680, 0x1680},
                {0x2000, 0x200A},
                {0x2028, 0x2029},
                {0x202F, 0x202F},
                {0x205F, 0x205F},
                {0x3000, 0x3000},
                {0xFEFF, 0xFEFF}}};
      break;
    default:
      return std::nullopt;
  }
  return absl::ascii_isupper(letter) ? ~named : named;
}

class Parser {
 public:
  explicit Parser(std::string_view pattern) : rest_(pattern) {}

  absl::StatusOr<RegexNode> Whole() {
    TENON_ASSIGN_OR_RETURN(RegexNode node, Choice(/*depth=*/0));
    if (!rest_.empty()) return Problem("a ')' that closes nothing");
    return node;
  }

 private:
  bool Take(std::string_view text) { return absl::ConsumePrefix(&rest_, text); }
  bool Sees(std::string_view text) const { return rest_.starts_with(text); }

  absl::Status Problem(std::string_view what) const {
    return InvalidArgument("has ", what, " at ",
                           rest_.empty() ? "its end" : Quote(rest_));
  }

  absl::StatusOr<RegexNode> Choice(int depth) {
    if (depth > kMaxGroupDepth) return Problem("groups nested too deeply");
    RegexNode choice{.kind = Kind::kChoice};
    do {
      RegexNode sequence{.kind = Kind::kSequence};
      while (!rest_.empty() && !Sees("|") && !Sees(")")) {
        TENON_ASSIGN_OR_RETURN(RegexNode atom, Atom(depth));
        TENON_ASSIGN_OR_RETURN(const std::optional<Count> count, Quantifier());
        if (count) {
          RegexNode repeat{.kind = Kind::kRepeat, .repeats = *count};
          repeat.parts.push_back(std::move(atom));
          atom = std::move(repeat);
          Take("?");  // Laziness does not change what can match.
        }
        sequence.parts.push_back(std::move(atom));
      }
      choice.parts.push_back(std::move(sequence));
    } while (Take("|"));
    return choice;
  }

  absl::StatusOr<std::optional<Count>> Quantifier() {
    if (Take("*")) return Count{};
    if (Take("+")) return Count{.min = 1};
    if (Take("?")) return Count{.max = 1};
    if (Sees("{,")) return Problem("a repetition with no minimum");
    // Any other brace stands for itself.
    const size_t end = rest_.find_first_not_of("0123456789,", 1);
    if (!Sees("{") || end == 1 || end == rest_.npos || rest_[end] != '}') {
      return std::nullopt;
    }
    const std::string_view numbers = rest_.substr(1, end - 1);
    const size_t comma = numbers.find(',');
    const std::string_view max =
        comma == numbers.npos ? numbers : numbers.substr(comma + 1);
    Count count;
    if (!absl::SimpleAtoi(numbers.substr(0, comma), &count.min) ||
        (!max.empty() && !absl::SimpleAtoi(max, &count.max)) ||
        count.min > std::min(count.max, Count::kLargestMin)) {
      return Problem("a repetition that is malformed or too large");
    }
    rest_.remove_prefix(end + 1);
    return count;
  }

  absl::StatusOr<RegexNode> Atom(int depth) {
    TENON_ASSIGN_OR_RETURN(const std::optional<Count> stray, Quantifier());
    if (stray) return Problem("nothing to repeat");
    if (Take("^") || Take("\\A")) return RegexNode{.kind = Kind::kStart};
    if (Take("$")) return RegexNode{.kind = Kind::kEnd};
    if (Take("(")) return Group(depth);
    RegexNode node{.kind = Kind::kCharacter};
    if (Take(".")) {
      node.chars = ~CharClass{CharSet::Of('\n'),
                              {{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}}};
    } else if (Take("[")) {
      TENON_ASSIGN_OR_RETURN(node.chars, Class());
    } else if (const std::optional<CharClass> named = TakeNamedClass()) {
      node.chars = *named;
    } else {
      TENON_ASSIGN_OR_RETURN(const int32_t point, Character());
      node.chars = Exactly(CharSet::Of(point));
    }
    return node;
  }

  absl::StatusOr<RegexNode> Group(int depth) {
    RegexNode group{.kind = Kind::kSequence};
    if (Sees("?<=") || Sees("?<!")) return Problem("an unsupported lookbehind");
    if (Take("?=")) {
      group.kind = Kind::kLookahead;
    } else if (Take("?!")) {
      group.kind = Kind::kNegativeLookahead;
    } else if (Take("?<") || Take("?P<")) {
      while (!Take(">")) {
        if (rest_.empty()) return Problem("a name that is not closed");
        TakeCodePoint(rest_);
      }
    } else if (!Take("?:") && Sees("?")) {
      return Problem("an unsupported flag or kind of group");
    }
    TENON_ASSIGN_OR_RETURN(group.parts.emplace_back(), Choice(depth + 1));
    if (!Take(")")) return Problem("a group that is not closed");
    return group;
  }

  absl::StatusOr<CharClass> Class() {
    const bool negated = Take("^");
    if (Sees("]")) return Problem("a ']' that needs a backslash");
    CharClass members;
    std::vector<CharSet::Range> ranges;
    while (!Take("]")) {
      if (Sees("[:")) return Problem("an unsupported POSIX class");
      if (const std::optional<CharClass> named = TakeNamedClass()) {
        members = {members.in_every_dialect | named->in_every_dialect,
                   members.in_some_dialect | named->in_some_dialect};
        continue;
      }
      TENON_ASSIGN_OR_RETURN(const int32_t first, Character());
      int32_t last = first;
      if (!Sees("-]") && Take("-")) {
        TENON_ASSIGN_OR_RETURN(last, Character());
        if (last < first) return Problem("a range that runs backwards");
      }
      ranges.emplace_back(first, last);
    }
    const CharSet listed(std::move(ranges));
    members = {members.in_every_dialect | listed,
               members.in_some_dialect | listed};
    return negated ? ~members : members;
  }

  std::optional<CharClass> TakeNamedClass() {
    if (!Sees("\\") || rest_.size() < 2) return std::nullopt;
    std::optional<CharClass> named = NamedClass(rest_[1]);
    if (named) rest_.remove_prefix(2);
    return named;
  }

  absl::StatusOr<int32_t> Character() {
    if (rest_.empty() || rest_ == "\\") return Problem("a character missing");
    if (!Sees("\\")) return TakeCodePoint(rest_);
    const char letter = rest_[1];
    if (!absl::ascii_isalnum(letter)) {
      rest_.remove_prefix(1);
      return TakeCodePoint(rest_);
    }
    if (const size_t control = std::string_view("tnvfr").find(letter);
        control != std::string_view::npos) {
      rest_.remove_prefix(2);
      return static_cast<int32_t>('\t' + control);
    }
    const size_t length = letter == 'x' ? 2 : 4;
    const std::string_view digits = rest_.substr(2, length);
    int32_t point = 0;
    if (!absl::StrContains("xu", letter) || digits.size() < length ||
        !std::ranges::all_of(digits, absl::ascii_isxdigit) ||
        !absl::SimpleHexAtoi(digits, &point)) {
      return Problem("an unsupported escape");
    }
    rest_.remove_prefix(2 + length);
    return point;
  }

  std::string_view rest_;
};

}  // namespace

absl::StatusOr<RegexNode> ParseRegex(std::string_view pattern) {
  if (pattern.size() > kMaxBytes) {
    return InvalidArgument("is longer than ", kMaxBytes, " bytes");
  }
  return Parser(pattern).Whole();
}

}  // namespace tenon::gateway
