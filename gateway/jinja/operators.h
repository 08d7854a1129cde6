// Python's operators. Integers have 64 bits, and overflow is an error.

#ifndef TENON_GATEWAY_JINJA_OPERATORS_H_
#define TENON_GATEWAY_JINJA_OPERATORS_H_

#include <optional>
#include <string_view>

#include "gateway/jinja/value.h"

namespace tenon::gateway::jinja {

// `symbol` is one of + - * / // % **.
Value Arithmetic(std::string_view symbol, const Value& left,
                 const Value& right);

// `symbol` is one of == != < <= > >= in, or "not in".
bool Compare(std::string_view symbol, const Value& left, const Value& right);
bool Equal(const Value& left, const Value& right);

// container[key], if there is such an element.
std::optional<Value> Element(const Value& container, const Value& key);

// sequence[start:stop:step], where a bound that is left out is none.
Value Slice(const Value& sequence, const Value& start, const Value& stop,
            const Value& step);

// entries[key] = value.
void SetEntry(const Value& key, const Value& value, Value::Entries& entries);

}  // namespace tenon::gateway::jinja

#endif  // TENON_GATEWAY_JINJA_OPERATORS_H_
