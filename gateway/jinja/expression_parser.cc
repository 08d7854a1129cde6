#include "gateway/jinja/expression_parser.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/numbers.h"
#include "gateway/jinja/budget.h"
#include "gateway/jinja/error.h"

namespace tenon::gateway::jinja {
namespace {

using Kind = Expression::Kind;

struct Level {
  Kind kind;
  std::string_view operators[7];
};

// From the loosest to the tightest. All group from the left, even **.
constexpr Level kLevels[] = {
    {Kind::kOr, {"or"}},
    {Kind::kAnd, {"and"}},
    {Kind::kNot, {}},
    {Kind::kCompare, {"==", "!=", "<", "<=", ">", ">=", "in"}},
    {Kind::kArithmetic, {"+", "-"}},
    {Kind::kConcatenate, {"~"}},
    {Kind::kArithmetic, {"*", "/", "//", "%"}},
    {Kind::kArithmetic, {"**"}},
};

// A level of brackets takes a stack frame for each level of precedence.
constexpr int kMaxDepth = kMaxNesting / 2;

Expression& Add(Expression& parent, Expression operand) {
  parent.height = std::max(parent.height, operand.height + 1);
  if (parent.height > kMaxNesting) {
    FailAt(parent.location, "the expression nests deeper than ", kMaxNesting,
           " levels");
  }
  parent.operands.push_back(std::move(operand));
  return parent;
}

Expression Around(Expression operand, Expression parent) {
  return std::move(Add(parent, std::move(operand)));
}

Value Number(const Token& token) {
  std::string digits = token.text;
  std::erase(digits, '_');
  int64_t integer = 0;
  double real = 0;
  if (absl::SimpleAtoi(digits, &integer)) return integer;
  if (digits.find_first_of(".eE") == std::string::npos ||
      !absl::SimpleAtod(digits, &real)) {
    FailAt(token.location, "integers of more than 64 bits are not supported");
  }
  return real;
}

}  // namespace

Expression ExpressionParser::Node(Kind kind, Value value) const {
  return {kind, tokens_.Peek().location, std::move(value)};
}

Expression ExpressionParser::Parse(bool conditional) {
  const Nesting nesting(depth_, kMaxDepth, tokens_.Peek().location);
  Expression result = ParseLevel(0);
  while (conditional && tokens_.Skip("if")) {
    Expression choice = Node(Kind::kConditional);
    Add(choice, ParseLevel(0));
    Add(choice, std::move(result));
    Add(choice, tokens_.Skip("else")
                    ? Parse()
                    : Node(Kind::kLiteral, Value::Undefined({})));
    result = std::move(choice);
  }
  return result;
}

Expression ExpressionParser::ParseTuple(bool conditional) {
  Expression first = Parse(conditional);
  if (!tokens_.At(",")) return first;
  Expression tuple = Around(std::move(first), Node(Kind::kTuple));
  while (tokens_.Skip(",") && !tokens_.At(")") && !tokens_.At("}}") &&
         !tokens_.At("%}")) {
    Add(tuple, Parse(conditional));
  }
  return tuple;
}

Expression ExpressionParser::ParseTarget() {
  const Nesting nesting(depth_, kMaxDepth, tokens_.Peek().location);
  Expression tuple = Node(Kind::kTuple);
  do {
    if (tokens_.Skip("(")) {
      Add(tuple, ParseTarget());
      tokens_.Expect(")");
      continue;
    }
    Expression target = Node(Kind::kVariable);
    target.value = tokens_.ExpectName();
    if (tokens_.Skip(".")) {
      target = Around(std::move(target), Node(Kind::kAttribute));
      target.value = tokens_.ExpectName();
    }
    Add(tuple, std::move(target));
  } while (tokens_.Skip(","));
  return std::move(tuple.operands.size() == 1 ? tuple.operands[0] : tuple);
}

std::string_view ExpressionParser::SkipOperator(int level) {
  for (const std::string_view word : kLevels[level].operators) {
    if (tokens_.Skip(word)) return word;
  }
  if (kLevels[level].kind == Kind::kCompare && tokens_.At("in", 1) &&
      tokens_.Skip("not") && tokens_.Skip("in")) {
    return "not in";
  }
  return "";
}

Expression ExpressionParser::ParseLevel(int level) {
  if (level == std::size(kLevels)) return ParseUnary(/*with_filters=*/true);
  if (kLevels[level].kind == Kind::kNot && tokens_.Skip("not")) {
    const Nesting nesting(depth_, kMaxDepth, tokens_.Peek().location);
    return Around(ParseLevel(level), Node(Kind::kNot));
  }
  Expression first = ParseLevel(level + 1);
  Expression chain = Node(kLevels[level].kind);
  std::string_view word = SkipOperator(level);
  if (word.empty()) return first;
  Add(chain, std::move(first));
  for (; !word.empty(); word = SkipOperator(level)) {
    chain.words.emplace_back(word);
    Add(chain, ParseLevel(level + 1));
  }
  return chain;
}

Expression ExpressionParser::ParseUnary(bool with_filters) {
  Expression result = Node(Kind::kSign);
  if (tokens_.At("-") || tokens_.At("+")) {
    const Nesting nesting(depth_, kMaxDepth, result.location);
    result.value = tokens_.Next().text;
    Add(result, ParseUnary(/*with_filters=*/false));
  } else {
    result = ParsePostfix(ParsePrimary());
  }
  while (with_filters) {
    if (tokens_.Skip("|")) {
      result = ParseFilters(std::move(result));
    } else if (tokens_.Skip("is")) {
      result = ParseTest(std::move(result));
    } else {
      break;
    }
  }
  return result;
}

Expression ExpressionParser::ParsePrimary() {
  const Token& token = tokens_.Peek();
  Expression result = Node(Kind::kLiteral);
  if (tokens_.Skip("[")) return ParseCollection(Kind::kList, "]");
  if (tokens_.Skip("{")) return ParseCollection(Kind::kDict, "}");
  if (tokens_.Skip("(")) {
    result = tokens_.At(")") ? Node(Kind::kTuple) : ParseTuple();
    tokens_.Expect(")");
  } else if (tokens_.Skip("true") || tokens_.Skip("True")) {
    result.value = true;
  } else if (tokens_.Skip("false") || tokens_.Skip("False")) {
    result.value = false;
  } else if (tokens_.Skip("none") || tokens_.Skip("None")) {
    result.value = Value();
  } else if (token.kind == Token::Kind::kName) {
    result.kind = Kind::kVariable;
    result.value = tokens_.Next().text;
  } else if (token.kind == Token::Kind::kNumber) {
    result.value = Number(tokens_.Next());
  } else if (token.kind == Token::Kind::kString) {
    std::string text;
    while (tokens_.Peek().kind == token.kind) text += tokens_.Next().text;
    result.value = std::move(text);
  } else {
    tokens_.FailExpecting("an expression");
  }
  return result;
}

Expression ExpressionParser::ParseCollection(Kind kind,
                                             std::string_view closing) {
  Expression collection = Node(kind);
  while (!tokens_.Skip(closing)) {
    Add(collection, Parse());
    if (kind == Kind::kDict) {
      tokens_.Expect(":");
      Add(collection, Parse());
    }
    if (!tokens_.At(closing)) tokens_.Expect(",");
  }
  return collection;
}

Expression ExpressionParser::ParsePostfix(Expression owner) {
  while (true) {
    if (tokens_.At("(")) {
      owner = Around(std::move(owner), Node(Kind::kCall));
      ParseArguments(owner);
    } else if (tokens_.At("[")) {
      owner = ParseSubscript(std::move(owner));
    } else if (!tokens_.Skip(".")) {
      return owner;
    } else if (tokens_.Peek().kind == Token::Kind::kNumber) {
      owner = Around(std::move(owner), Node(Kind::kItem));
      Add(owner, ParsePrimary());
    } else {
      owner = Around(std::move(owner), Node(Kind::kAttribute));
      owner.value = tokens_.ExpectName();
    }
  }
}

Expression ExpressionParser::ParseSubscript(Expression owner) {
  Expression result = Around(std::move(owner), Node(Kind::kItem));
  const auto bound = [&] {
    return tokens_.At(":") || tokens_.At("]") ? Node(Kind::kLiteral) : Parse();
  };
  tokens_.Expect("[");
  Add(result, bound());
  if (tokens_.Skip(":")) {
    result.kind = Kind::kSlice;
    Add(result, bound());
    tokens_.Skip(":");
    Add(result, bound());
  }
  tokens_.Expect("]");
  return result;
}

Expression ExpressionParser::ParseFilters(Expression subject) {
  do {
    subject = Around(std::move(subject), Node(Kind::kFilter));
    subject.value = tokens_.ExpectName();
    if (tokens_.At("(")) ParseArguments(subject);
  } while (tokens_.Skip("|"));
  return subject;
}

Expression ExpressionParser::ParseTest(Expression subject) {
  const bool negated = tokens_.Skip("not");
  Expression test = Around(std::move(subject), Node(Kind::kTest));
  test.value = tokens_.ExpectName();
  if (tokens_.At("(")) {
    ParseArguments(test);
  } else if ((tokens_.Peek().kind != Token::Kind::kSymbol || tokens_.At("[") ||
              tokens_.At("{")) &&
             !tokens_.At("else") && !tokens_.At("or") && !tokens_.At("and")) {
    Add(test, ParsePostfix(ParsePrimary()));
  }
  if (negated) return Around(std::move(test), Node(Kind::kNot));
  return test;
}

void ExpressionParser::ParseArguments(Expression& call) {
  tokens_.Expect("(");
  while (!tokens_.Skip(")")) {
    if (tokens_.At("*")) {
      FailAt(tokens_.Peek().location, "*arguments are not supported");
    }
    if (tokens_.At("**")) {
      call.words.push_back(tokens_.Next().text);
    } else if (tokens_.At("=", 1)) {
      call.words.push_back(tokens_.ExpectName());
      tokens_.Next();
    } else if (!call.words.empty()) {
      tokens_.FailExpecting("a named argument");
    }
    Add(call, Parse());
    if (!tokens_.At(")")) tokens_.Expect(",");
  }
}

}  // namespace tenon::gateway::jinja
