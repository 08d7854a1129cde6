#ifndef TENON_GATEWAY_JINJA_EXPRESSION_PARSER_H_
#define TENON_GATEWAY_JINJA_EXPRESSION_PARSER_H_

#include <string_view>

#include "gateway/jinja/lexer.h"
#include "gateway/jinja/syntax.h"

namespace tenon::gateway::jinja {

// Jinja's grammar of expressions, by recursive descent.
class ExpressionParser {
 public:
  explicit ExpressionParser(TokenStream& tokens) : tokens_(tokens) {}

  // Where `x if y` would be ambiguous, `conditional` is false.
  Expression Parse(bool conditional = true);
  // The same, or several with commas between them.
  Expression ParseTuple(bool conditional = true);
  // What `set` and `for` assign to.
  Expression ParseTarget();
  // name(arguments) | name(arguments) ...
  Expression ParseFilters(Expression subject);

 private:
  Expression ParseLevel(int level);
  std::string_view SkipOperator(int level);
  Expression ParseUnary(bool with_filters);
  Expression ParsePrimary();
  Expression ParseCollection(Expression::Kind kind, std::string_view closing);
  Expression ParsePostfix(Expression owner);
  Expression ParseSubscript(Expression owner);
  Expression ParseTest(Expression subject);
  void ParseArguments(Expression& call);

  Expression Node(Expression::Kind kind, Value value = {}) const;

  TokenStream& tokens_;
  int depth_ = 0;
};

}  // namespace tenon::gateway::jinja

#endif  // TENON_GATEWAY_JINJA_EXPRESSION_PARSER_H_
