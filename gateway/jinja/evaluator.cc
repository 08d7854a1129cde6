#include "gateway/jinja/evaluator.h"

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gateway/jinja/attributes.h"
#include "gateway/jinja/error.h"
#include "gateway/jinja/filters.h"
#include "gateway/jinja/operators.h"
#include "gateway/jinja/predicates.h"
#include "gateway/jinja/printing.h"
#include "gateway/text/utf8.h"

namespace tenon::gateway::jinja {
namespace {

using Kind = Expression::Kind;

void AddNamed(std::string_view name, const Value& value, Arguments& arguments) {
  for (const auto& earlier : arguments.named) {
    Budget::SpendOnCopy(name.size());
    if (earlier.first == name)
      Fail("the argument ", Quote(name), " is repeated");
  }
  arguments.named.emplace_back(name, value);
}

}  // namespace

const Value* Scope::Find(std::string_view name) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->parent_) {
    Budget::SpendOnCopy(scope->variables_.size() * name.size());
    for (const auto& [candidate, value] : scope->variables_) {
      if (candidate == name) return &value;
    }
  }
  return nullptr;
}

void Scope::Set(std::string_view name, Value value) {
  Budget::SpendOnCopy(variables_.size() * (name.size() + 1));
  for (auto& variable : variables_) {
    if (variable.first == name) {
      variable.second = std::move(value);
      return;
    }
  }
  variables_.emplace_back(name, std::move(value));
}

Value Evaluator::Evaluate(const Expression& expression, const Scope& scope) {
  const Nesting nesting = Descend(expression.location);
  try {
    Budget::Spend(1);
    return Compute(expression, scope);
  } catch (Error& error) {
    if (!error.location) error.location = expression.location;
    throw;
  }
}

Value Evaluator::Compute(const Expression& expression, const Scope& scope) {
  const auto operand = [&](size_t i) {
    return Evaluate(expression.operands[i], scope);
  };
  const Value& name = expression.value;
  switch (expression.kind) {
    case Kind::kLiteral:
      return expression.value;
    case Kind::kBody:
      return *scope.Find(kBodyVariable);
    case Kind::kVariable:
      if (const Value* value = scope.Find(name.string())) return *value;
      return globals_.Find(name.string()).value_or(Value::Undefined(name));
    case Kind::kAttribute:
      return GetAttribute(operand(0), name);
    case Kind::kItem: {
      const Value owner = operand(0);
      return GetItem(owner, operand(1));
    }
    case Kind::kSlice: {
      const Value parts[] = {operand(0), operand(1), operand(2), operand(3)};
      return Slice(parts[0], parts[1], parts[2], parts[3]);
    }
    case Kind::kSign: {
      const Value number = operand(0);
      if (!number.is_number()) number.FailAsNot("a number");
      return Arithmetic("*", number, name.string() == "-" ? -1 : 1);
    }
    case Kind::kNot:
      return !operand(0).IsTrue();
    case Kind::kConditional:
      return operand(operand(0).IsTrue() ? 1 : 2);
    case Kind::kList:
    case Kind::kTuple:
    case Kind::kDict:
      return ComputeCollection(expression, scope);
    case Kind::kCall:
    case Kind::kFilter:
    case Kind::kTest:
      return ComputeCall(expression, scope);
    default:
      return ComputeChain(expression, scope);
  }
}

Value Evaluator::ComputeChain(const Expression& chain, const Scope& scope) {
  if (chain.kind == Kind::kConcatenate) {
    std::string text;
    Reservation reservation(0);
    for (const Expression& operand : chain.operands) {
      const Value piece = ToString(Evaluate(operand, scope));
      reservation.Grow(piece.string().size());
      AppendText(piece.string(), text);
    }
    return text;
  }
  Value left = Evaluate(chain.operands[0], scope);
  for (size_t i = 0; i < chain.words.size(); ++i) {
    if (chain.kind == (left.IsTrue() ? Kind::kOr : Kind::kAnd)) break;
    Value right = Evaluate(chain.operands[i + 1], scope);
    if (chain.kind == Kind::kArithmetic) {
      right = Arithmetic(chain.words[i], left, right);
    } else if (chain.kind == Kind::kCompare &&
               !Compare(chain.words[i], left, right)) {
      return false;
    }
    left = std::move(right);
  }
  return chain.kind == Kind::kCompare ? Value(true) : left;
}

Value Evaluator::ComputeCall(const Expression& call, const Scope& scope) {
  const Value subject = Evaluate(call.operands[0], scope);
  const Reservation reservation(call.operands.size() * sizeof(Value));
  Arguments arguments;
  std::vector<Value> unpacked;  // Owns the names that `**dict` gives.
  const size_t first_named = call.operands.size() - call.words.size();
  for (size_t i = 1; i < call.operands.size(); ++i) {
    Value value = Evaluate(call.operands[i], scope);
    if (i < first_named) {
      arguments.positional.push_back(std::move(value));
    } else if (call.words[i - first_named] != "**") {
      AddNamed(call.words[i - first_named], value, arguments);
    } else {
      for (const auto& [name, member] : value.entries()) {
        AddNamed(name.string(), member, arguments);
      }
      unpacked.push_back(std::move(value));
    }
  }
  if (call.kind == Kind::kCall) return subject.object().Call(arguments);
  if (call.kind == Kind::kTest) {
    return ApplyTest(call.value.string(), subject, arguments);
  }
  return ApplyFilter(call.value.string(), subject, arguments);
}

Value Evaluator::ComputeCollection(const Expression& collection,
                                   const Scope& scope) {
  const Reservation reservation(collection.operands.size() * sizeof(Value));
  std::vector<Value> items;
  items.reserve(collection.operands.size());
  for (const Expression& operand : collection.operands) {
    items.push_back(Evaluate(operand, scope));
  }
  if (collection.kind == Kind::kList) return items;
  if (collection.kind == Kind::kTuple) {
    return {std::move(items), Value::Type::kTuple};
  }
  Value::Entries entries;
  for (size_t i = 0; i < items.size(); i += 2) {
    SetEntry(items[i], items[i + 1], entries);
  }
  return Value::Dict(std::move(entries));
}

}  // namespace tenon::gateway::jinja
