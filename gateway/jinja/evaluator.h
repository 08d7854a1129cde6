#ifndef TENON_GATEWAY_JINJA_EVALUATOR_H_
#define TENON_GATEWAY_JINJA_EVALUATOR_H_

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "gateway/jinja/budget.h"
#include "gateway/jinja/objects.h"
#include "gateway/jinja/syntax.h"
#include "gateway/jinja/value.h"

namespace tenon::gateway::jinja {

// The variables of the template, of one pass of a loop, or of a macro's call.
// A scope must not outlive its parent, nor the names that it is given.
class Scope : public std::enable_shared_from_this<Scope> {
 public:
  explicit Scope(const Scope* parent) : parent_(parent) {}

  const Value* Find(std::string_view name) const;
  void Set(std::string_view name, Value value);

 private:
  const Scope* parent_;
  std::vector<std::pair<std::string_view, Value>> variables_;
};

// Computes the expressions of one rendering.
class Evaluator {
 public:
  Value Evaluate(const Expression& expression, const Scope& scope);

  // Statements share the bound on depth.
  Nesting Descend(Location location) { return {depth_, max_depth_, location}; }

  // The variable that a kBody expression reads. No template can spell it.
  static constexpr std::string_view kBodyVariable = "{body}";

 private:
  Value Compute(const Expression& expression, const Scope& scope);
  Value ComputeChain(const Expression& chain, const Scope& scope);
  Value ComputeCall(const Expression& call, const Scope& scope);
  Value ComputeCollection(const Expression& collection, const Scope& scope);

  Globals globals_;
  const int max_depth_ = Budget::limits().max_depth;
  int depth_ = 0;
};

}  // namespace tenon::gateway::jinja

#endif  // TENON_GATEWAY_JINJA_EVALUATOR_H_
