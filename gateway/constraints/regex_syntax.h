// Parses regular expressions that ECMAScript and Python both know.

#ifndef TENON_GATEWAY_CONSTRAINTS_REGEX_SYNTAX_H_
#define TENON_GATEWAY_CONSTRAINTS_REGEX_SYNTAX_H_

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "gateway/constraints/char_set.h"
#include "gateway/constraints/count.h"

namespace tenon::gateway {

// Dialects differ: Python's \d has Arabic digits, and ECMAScript's has not.
struct CharClass {
  CharClass operator~() const { return {~in_some_dialect, ~in_every_dialect}; }

  CharSet in_every_dialect;
  CharSet in_some_dialect;
};

struct RegexNode {
  enum class Kind {
    kSequence,
    kChoice,
    kCharacter,
    kRepeat,
    kStart,
    kEnd,
    kLookahead,
    kNegativeLookahead,
  };

  Kind kind;
  std::vector<RegexNode> parts;
  CharClass chars;
  Count repeats;
};

// `pattern` is valid UTF-8. An error is InvalidArgument, with a message that
// reads on from the name of the field. The tree's depth is bounded.
absl::StatusOr<RegexNode> ParseRegex(std::string_view pattern);

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_CONSTRAINTS_REGEX_SYNTAX_H_
