#include "gateway/jinja/predicates.h"

#include <optional>
#include <string_view>
#include <utility>

#include "gateway/jinja/error.h"
#include "gateway/jinja/operators.h"
#include "gateway/jinja/printing.h"
#include "gateway/jinja/strings.h"
#include "gateway/text/utf8.h"

namespace tenon::gateway::jinja {
namespace {

using Type = Value::Type;

constexpr std::pair<std::string_view, std::string_view> kComparisons[] = {
    {"eq", "=="},         {"equalto", "=="}, {"ne", "!="}, {"lt", "<"},
    {"lessthan", "<"},    {"le", "<="},      {"gt", ">"},  {"ge", ">="},
    {"greaterthan", ">"}, {"in", "in"}};

std::optional<bool> HasProperty(std::string_view name, const Value& value) {
  const Type type = value.type();
  if (name == "defined") return !value.is_undefined();
  if (name == "undefined") return value.is_undefined();
  if (name == "none") return value.is_none();
  if (name == "string") return value.is_string();
  if (name == "mapping") return value.is_dict();
  if (name == "iterable") return value.is_iterable();
  if (name == "sequence") {
    return value.is_iterable() && type != Type::kView &&
           type != Type::kGenerator;
  }
  if (name == "boolean") return type == Type::kBool;
  if (name == "true") return value.IsSameAs(true);
  if (name == "false") return value.IsSameAs(false);
  if (name == "number") return value.is_number();
  if (name == "integer") return type == Type::kInt;
  if (name == "float") return type == Type::kFloat;
  if (name == "even") return Equal(Arithmetic("%", value, 2), 0);
  if (name == "odd") return Equal(Arithmetic("%", value, 2), 1);
  if (name == "callable") {
    return value.is_undefined() ||
           (type == Type::kObject && value.object().is_callable());
  }
  if (name == "lower" || name == "upper") {
    const Value text = ToString(value);
    const bool is_lower =
        ChangeCase(text.string(), Case::kLower) == text.string();
    const bool is_upper =
        ChangeCase(text.string(), Case::kUpper) == text.string();
    return is_lower != is_upper && is_lower == (name == "lower");
  }
  return std::nullopt;
}

}  // namespace

bool ApplyTest(std::string_view name, const Value& subject,
               const Arguments& arguments) {
  if (const std::optional<bool> result = HasProperty(name, subject)) {
    arguments.ExpectNone();
    return *result;
  }
  const auto other = [&] { return arguments.Bind({{"other"}})[0]; };
  if (name == "sameas") return subject.IsSameAs(other());
  if (name == "divisibleby") return Equal(Arithmetic("%", subject, other()), 0);
  for (const auto& [word, symbol] : kComparisons) {
    if (name == word || name == symbol)
      return Compare(symbol, subject, other());
  }
  Fail("the test ", Quote(name), " is not supported");
}

}  // namespace tenon::gateway::jinja
