#include "gateway/jinja/operators.h"

#include <algorithm>
#include <cmath>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gateway/jinja/budget.h"
#include "gateway/jinja/error.h"
#include "gateway/jinja/strings.h"
#include "gateway/text/utf8.h"

namespace tenon::gateway::jinja {
namespace {

using Type = Value::Type;

bool IsListOrTuple(const Value& value) {
  return value.type() == Type::kList || value.type() == Type::kTuple;
}

bool IsIndexed(const Value& value) {
  return value.is_string() || IsListOrTuple(value) ||
         value.type() == Type::kRange;
}

[[noreturn]] void FailOnOperands(std::string_view symbol, const Value& left,
                                 const Value& right) {
  if (left.is_undefined()) left.FailAsNot("");
  if (right.is_undefined()) right.FailAsNot("");
  Fail(symbol, " is not supported between ", left.type_name(), " and ",
       right.type_name());
}

int64_t Narrow(__int128 number) {
  if (number < INT64_MIN || number > INT64_MAX) {
    Fail("integers of more than 64 bits are not supported");
  }
  return static_cast<int64_t>(number);
}

int64_t IntegerArithmetic(std::string_view symbol, __int128 a, __int128 b) {
  if (symbol == "+") return Narrow(a + b);
  if (symbol == "-") return Narrow(a - b);
  if (symbol == "*") return Narrow(a * b);
  if (symbol == "**") {
    int64_t power = 1;
    // Past 64 factors only their parity can matter.
    for (b = std::min(b, 64 + b % 2); b > 0; --b) power = Narrow(power * a);
    return power;
  }
  if (b == 0) Fail("division by zero");
  const __int128 remainder = (a % b + b) % b;
  return Narrow(symbol == "%" ? remainder : (a - remainder) / b);
}

double RealArithmetic(std::string_view symbol, double a, double b) {
  if (symbol == "+") return a + b;
  if (symbol == "-") return a - b;
  if (symbol == "*") return a * b;
  if (symbol == "**") {
    const double power = std::pow(a, b);
    if (!std::isfinite(power)) Fail("the power is not a finite real number");
    return power;
  }
  if (b == 0) Fail("division by zero");
  if (symbol == "/") return a / b;
  double remainder = std::fmod(a, b);
  double quotient = (a - remainder) / b;
  if (remainder != 0 && (remainder < 0) != (b < 0)) {
    remainder += b;
    quotient -= 1;
  }
  return symbol == "%" ? std::copysign(remainder, b)
                       : std::copysign(std::round(quotient), a / b);
}

Value AddStrings(const Value& left, const Value& right) {
  if (!left.is_markup() && !right.is_markup()) {
    return absl::StrCat(left.string(), right.string());
  }
  return Value::Markup(absl::StrCat(
      left.is_markup() ? left.string() : EscapeHtml(left.string()),
      right.is_markup() ? right.string() : EscapeHtml(right.string())));
}

Value RepeatSequence(const Value& sequence, int64_t times) {
  if (sequence.is_string()) return Repeat(sequence.string(), times);
  std::vector<Value> items;
  for (int64_t i = 0; i < times && sequence.IsTrue(); ++i) {
    for (const Value& item : sequence.items()) Append(item, items);
  }
  return {std::move(items), sequence.type()};
}

// A long double holds any integer and any double exactly.
long double Exactly(const Value& number) {
  if (number.is_integral()) return number.integer();
  return number.real();
}

std::partial_ordering Order(std::string_view symbol, const Value& left,
                            const Value& right) {
  Budget::Spend(1);
  if (left.is_number() && right.is_number()) {
    return Exactly(left) <=> Exactly(right);
  }
  if (left.is_string() && right.is_string()) {
    Budget::SpendOnCopy(std::min(left.string().size(), right.string().size()));
    return left.string() <=> right.string();
  }
  if (left.type() != right.type() || !IsListOrTuple(left)) {
    FailOnOperands(symbol, left, right);
  }
  const auto [a, b] = std::ranges::mismatch(left.items(), right.items(), Equal);
  if (a == left.items().end() || b == right.items().end()) {
    return left.Length() <=> right.Length();
  }
  return Order(symbol, *a, *b);
}

void CheckHashable(const Value& key) {
  if (key.is_dict() || key.type() == Type::kList) key.FailAsNot("a key");
}

bool Contains(const Value& container, const Value& part) {
  if (container.is_string()) {
    return Find(container.string(), part.string()) != std::string_view::npos;
  }
  if (container.is_dict()) {
    CheckHashable(part);
    return Element(container, part).has_value();
  }
  const Value list = container.ToList();
  return std::ranges::any_of(
      list.items(), [&](const Value& item) { return Equal(item, part); });
}

// The `count` characters that are `stride` apart, from number `first`.
std::string Characters(std::string_view text, int64_t first, int64_t count,
                       int64_t stride) {
  const int64_t distance = std::abs(stride);
  if (stride < 0) first -= (count - 1) * distance;
  std::string result;
  int64_t index = -1;
  for (const char byte : text) {
    index += !IsContinuationByte(byte);
    if (index > first + (count - 1) * distance) break;
    if (index >= first && (index - first) % distance == 0) result += byte;
  }
  return stride < 0 ? Reverse(result) : result;
}

}  // namespace

Value Arithmetic(std::string_view symbol, const Value& left,
                 const Value& right) {
  if (left.is_integral() && right.is_integral() && symbol != "/" &&
      (symbol != "**" || right.integer() >= 0)) {
    return IntegerArithmetic(symbol, left.integer(), right.integer());
  }
  if (left.is_number() && right.is_number()) {
    return RealArithmetic(symbol, left.real(), right.real());
  }
  const bool left_is_sequence = left.is_string() || IsListOrTuple(left);
  if (symbol == "+" && left_is_sequence && left.type() == right.type()) {
    if (left.is_string()) return AddStrings(left, right);
    std::vector<Value> items = left.items();
    items.insert(items.end(), right.items().begin(), right.items().end());
    return {std::move(items), left.type()};
  }
  if (symbol == "*" && left_is_sequence && right.is_integral()) {
    return RepeatSequence(left, right.integer());
  }
  if (symbol == "*" && left.is_integral() &&
      (right.is_string() || IsListOrTuple(right))) {
    return RepeatSequence(right, left.integer());
  }
  FailOnOperands(symbol, left, right);
}

bool Compare(std::string_view symbol, const Value& left, const Value& right) {
  if (symbol == "==") return Equal(left, right);
  if (symbol == "!=") return !Equal(left, right);
  if (symbol == "in") return Contains(right, left);
  if (symbol == "not in") return !Contains(right, left);
  const std::partial_ordering order = Order(symbol, left, right);
  if (order == 0) return symbol.ends_with('=');
  return symbol.starts_with('<') ? order < 0 : order > 0;
}

bool Equal(const Value& left, const Value& right) {
  Budget::Spend(1);
  if (left.is_number() && right.is_number()) {
    return Exactly(left) == Exactly(right);
  }
  if (left.type() != right.type()) return false;
  if (left.is_undefined() || left.IsSameAs(right)) return true;
  if (left.is_string()) {
    if (left.string().size() != right.string().size()) return false;
    Budget::Spend(left.string().size() / 64);
    return left.string() == right.string();
  }
  if (left.is_dict()) {
    return left.Length() == right.Length() &&
           std::ranges::all_of(left.entries(), [&](const auto& entry) {
             const std::optional<Value> other = Element(right, entry.first);
             return other && Equal(entry.second, *other);
           });
  }
  if (left.type() == Type::kView) Fail("dict views cannot be compared");
  return IsIndexed(left) &&
         std::ranges::equal(left.items(), right.items(), Equal);
}

std::optional<Value> Element(const Value& container, const Value& key) {
  if (container.is_dict()) {
    for (const auto& [candidate, value] : container.entries()) {
      if (Equal(candidate, key)) return value;
    }
  }
  if (!IsIndexed(container) || !key.is_integral()) return std::nullopt;
  const int64_t size = container.Length();
  const int64_t index = key.integer() + (key.integer() < 0 ? size : 0);
  if (index < 0 || index >= size) return std::nullopt;
  if (!container.is_string()) return container.items()[index];
  return Value(Characters(container.string(), index, 1, 1));
}

Value Slice(const Value& sequence, const Value& start, const Value& stop,
            const Value& step) {
  if (!IsIndexed(sequence)) sequence.FailAsNot("a list or a string");
  const int64_t size = sequence.Length();
  const int64_t stride =
      step.is_none() ? 1 : std::clamp(step.integer(), -size - 1, size + 1);
  if (stride == 0) Fail("the step of a slice cannot be zero");
  const int64_t low = stride > 0 ? 0 : -1;
  const int64_t high = low + size;
  const auto position = [&](const Value& bound, int64_t fallback) {
    if (bound.is_none()) return fallback;
    const int64_t index = bound.integer();
    return std::clamp(index < 0 ? index + size : index, low, high);
  };
  const int64_t first = position(start, stride > 0 ? low : high);
  const int64_t end = position(stop, stride > 0 ? high : low);
  const int64_t count = (end - first + stride + (stride > 0 ? -1 : 1)) / stride;
  if (sequence.is_string()) {
    return count > 0 ? Characters(sequence.string(), first, count, stride) : "";
  }
  std::vector<Value> items;
  items.reserve(std::max<int64_t>(count, 0));
  for (int64_t i = 0; i < count; ++i) {
    items.push_back(sequence.items()[first + i * stride]);
  }
  return {std::move(items), sequence.type()};
}

void SetEntry(const Value& key, const Value& value, Value::Entries& entries) {
  CheckHashable(key);
  for (auto& entry : entries) {
    if (Equal(entry.first, key)) {
      entry.second = value;
      return;
    }
  }
  entries.emplace_back(key, value);
}

}  // namespace tenon::gateway::jinja
