#include "gateway/jinja/value.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gateway/jinja/budget.h"
#include "gateway/jinja/error.h"
#include "gateway/text/utf8.h"

namespace tenon::gateway::jinja {
namespace {

template <typename Container>
struct Payload {
  explicit Payload(Container from)
      : reservation(kOverhead + from.capacity() * sizeof(from[0])),
        contents(std::move(from)) {}

  static constexpr size_t kOverhead = 96;

  Reservation reservation;
  Container contents;
  mutable size_t consumed = 0;  // Of a generator.
};

template <typename Container>
const Payload<Container>& As(const std::shared_ptr<const void>& payload) {
  return *static_cast<const Payload<Container>*>(payload.get());
}

}  // namespace

Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

Value::Value(std::string text) : type_(Type::kString) {
  Budget::CheckStringSize(text.size());
  payload_ = std::make_shared<Payload<std::string>>(std::move(text));
}

Value::Value(std::vector<Value> items, Type type) : type_(type) {
  Budget::Spend(items.size());
  for (const Value& item : items) Contain(item);
  payload_ = std::make_shared<Payload<std::vector<Value>>>(std::move(items));
}

Value Value::Undefined(const Value& name) {
  Value value = name.is_string() ? name : Value();
  value.type_ = Type::kUndefined;
  return value;
}

Value Value::Markup(std::string text) {
  Value value(std::move(text));
  value.integer_ = 1;
  return value;
}

Value Value::Dict(Entries entries) {
  Value dict;
  dict.type_ = Type::kDict;
  for (const auto& [key, value] : entries) {
    dict.Contain(key);
    dict.Contain(value);
  }
  dict.payload_ = std::make_shared<Payload<Entries>>(std::move(entries));
  return dict;
}

Value Value::Of(std::shared_ptr<const Object> object, const Value& held) {
  Value value;
  value.type_ = Type::kObject;
  value.Contain(held);
  value.payload_ = std::move(object);
  return value;
}

void Value::Contain(const Value& part) {
  nesting_ = std::max(nesting_, part.nesting_ + 1);
  if (nesting_ > kMaxNesting) {
    Fail("a value nests deeper than ", kMaxNesting, " levels");
  }
}

std::string_view Value::type_name() const {
  constexpr std::string_view kNames[] = {
      "none", "undefined", "bool",  "int",   "float",     "str",      "dict",
      "",     "list",      "tuple", "range", "dict view", "generator"};
  return type_ == Type::kObject ? object().type_name()
                                : kNames[static_cast<int>(type_)];
}

void Value::FailAsNot(std::string_view what) const {
  if (!is_undefined()) Fail("expected ", what, ", not ", type_name());
  Fail(payload_ ? Quote(As<std::string>(payload_).contents) : "the value",
       " is undefined");
}

int64_t Value::integer() const {
  if (!is_integral()) FailAsNot("an integer");
  return integer_;
}

double Value::real() const {
  if (!is_number()) FailAsNot("a number");
  return is_integral() ? static_cast<double>(integer_) : real_;
}

std::string_view Value::string() const {
  if (!is_string()) FailAsNot("a string");
  return As<std::string>(payload_).contents;
}

const std::vector<Value>& Value::items() const {
  if (!has_items()) FailAsNot("a list");
  return As<std::vector<Value>>(payload_).contents;
}

const Value::Entries& Value::entries() const {
  if (!is_dict()) FailAsNot("a dict");
  return As<Entries>(payload_).contents;
}

const Object& Value::object() const {
  if (type_ != Type::kObject) FailAsNot("a function or a namespace");
  return *static_cast<const Object*>(payload_.get());
}

bool Value::IsTrue() const {
  if (is_none() || is_undefined()) return false;
  if (is_number()) return real() != 0;
  if (is_string()) return !string().empty();
  return type_ == Type::kObject || type_ == Type::kGenerator || Length() > 0;
}

bool Value::IsSameAs(const Value& other) const {
  return type_ == other.type_ && !is_undefined() &&
         (is_number() ? real() == other.real() : payload_ == other.payload_);
}

size_t Value::Length() const {
  if (is_undefined()) return 0;
  if (is_dict()) return entries().size();
  if (is_string()) {
    Budget::SpendOnScan(string().size());
    return CountCharacters(string());
  }
  if (!has_items() || type_ == Type::kGenerator) {
    FailAsNot("something with a length");
  }
  return items().size();
}

Value Value::ToList(size_t limit) const {
  if (!is_iterable()) FailAsNot("something iterable");
  std::vector<Value> list;
  if (is_string()) {
    for (size_t at = 0; at < string().size() && list.size() < limit;) {
      Append(CharacterAt(string(), at), list);
      at += list.back().string().size();
    }
  } else if (is_dict()) {
    for (size_t i = 0; i < std::min(limit, entries().size()); ++i) {
      list.push_back(entries()[i].first);
    }
  } else if (has_items()) {
    if (type_ != Type::kGenerator && limit >= items().size()) {
      Value same = *this;
      same.type_ = Type::kList;
      return same;
    }
    size_t& consumed = As<std::vector<Value>>(payload_).consumed;
    const auto first = items().begin() + consumed;
    list.assign(first, first + std::min(limit, items().size() - consumed));
    if (type_ == Type::kGenerator) consumed += list.size();
  }
  return list;
}

void Append(Value item, std::vector<Value>& items) {
  Budget::CheckRoomFor(2 * items.size() * sizeof(Value));
  items.push_back(std::move(item));
}

void AppendText(std::string_view piece, std::string& text) {
  Budget::CheckStringSize(text.size() + piece.size());
  Budget::SpendOnCopy(piece.size());
  text += piece;
}

void Arguments::BindTo(std::span<const Parameter> parameters,
                       std::span<Value> values) const {
  if (positional.size() > parameters.size()) {
    Fail("expected at most ", parameters.size(), " arguments, not ",
         positional.size());
  }
  Budget::Spend(parameters.size() * (1 + named.size()));
  std::ranges::copy(positional, values.begin());
  const auto rest = parameters.subspan(positional.size());
  for (const auto& [name, value] : named) {
    if (std::ranges::find(rest, name, &Parameter::name) == rest.end()) {
      Fail("unexpected argument ", Quote(name));
    }
  }
  for (size_t i = positional.size(); i < parameters.size(); ++i) {
    const auto& [name, fallback] = parameters[i];
    const auto given = std::ranges::find(
        named, name, &std::pair<std::string_view, Value>::first);
    if (given == named.end() && !fallback) {
      Fail("the argument ", Quote(name), " is missing");
    }
    values[i] = given == named.end() ? *fallback : given->second;
  }
}

Value Object::Call(const Arguments&) const {
  Fail("a ", type_name(), " cannot be called");
}

std::optional<Value> Object::Attribute(const Value&) const {
  return std::nullopt;
}

void Object::SetAttribute(const Value&, const Value&) const {
  Fail("only the attributes of a namespace can be set");
}

}  // namespace tenon::gateway::jinja
