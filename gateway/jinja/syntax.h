// A parsed template.

#ifndef TENON_GATEWAY_JINJA_SYNTAX_H_
#define TENON_GATEWAY_JINJA_SYNTAX_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gateway/jinja/error.h"
#include "gateway/jinja/value.h"

namespace tenon::gateway::jinja {

struct Expression {
  // With what the operands are.
  enum class Kind : uint8_t {
    kLiteral,
    kVariable,
    kList,       // The items.
    kTuple,      // The items.
    kDict,       // Key, value, key, value...
    kAttribute,  // The owner.
    kItem,       // The owner and the key.
    kSlice,      // The owner, start, stop and step.
    kCall,       // The function, then arguments.
    kFilter,     // The subject, then arguments.
    kTest,       // The subject, then arguments.
    kSign,       // One number.
    kNot,        // One.
    kAnd,        // Two or more, as for all down to kCompare.
    kOr,
    kConcatenate,
    kArithmetic,
    kCompare,
    kConditional,  // The condition, the value if true, the value if false.
    kBody,         // None. It is the output of a `set` or `filter` block.
  };

  Kind kind;
  Location location;
  // A literal, or the name of a variable, attribute, filter, test or sign.
  Value value;
  std::vector<Expression> operands;
  // The operators between operands, or the names of the last arguments.
  std::vector<std::string> words;
  int height = 1;
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  enum class Kind : uint8_t {
    kPrint,  // `value`, which may use the output of `body`.
    kSet,    // `target` = `value`, likewise.
    kIf,     // The first of `body` whose `condition` holds, or `otherwise`.
    kFor,    // `target` in `value` if `condition`: `body`, or `otherwise`.
    kMacro,  // `target`, with `parameters`, outputs `body`.
    kScope,  // Runs `body` with variables of its own.
    kBreak,
    kContinue,
  };
  struct MacroParameter {
    Value name;
    std::optional<Expression> fallback;
  };

  Kind kind;
  Location location;
  // A variable, an attribute of one, or a tuple of targets.
  std::optional<Expression> target;
  std::optional<Expression> value;
  std::optional<Expression> condition;
  std::vector<MacroParameter> parameters;
  Block body;
  Block otherwise;
};

}  // namespace tenon::gateway::jinja

#endif  // TENON_GATEWAY_JINJA_SYNTAX_H_
