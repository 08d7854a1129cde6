#ifndef TENON_GATEWAY_CONSTRAINTS_JSON_VALUE_H_
#define TENON_GATEWAY_CONSTRAINTS_JSON_VALUE_H_

#include <optional>
#include <string>
#include <string_view>

#include "gateway/constraints/numbers.h"
#include "gateway/constraints/work_budget.h"
#include "gateway/text/ordered_json.h"

namespace tenon::gateway {

// A set of the bits below. Each JSON value has exactly one.
using JsonTypes = unsigned;
inline constexpr JsonTypes kNullType = 1;
inline constexpr JsonTypes kBooleanType = 2;
inline constexpr JsonTypes kIntegerType = 4;
inline constexpr JsonTypes kFractionType = 8;
inline constexpr JsonTypes kStringType = 16;
inline constexpr JsonTypes kArrayType = 32;
inline constexpr JsonTypes kObjectType = 64;
inline constexpr JsonTypes kNumberTypes = kIntegerType | kFractionType;
inline constexpr JsonTypes kAnyType = 127;

// What a schema means by `name`, or 0.
JsonTypes TypesNamed(std::string_view name);

// A value that a schema spells out.
struct JsonValue {
  JsonTypes type = 0;
  // As JSON. Values that a schema takes for equal, such as 1 and 1.0, have the
  // same text.
  std::string text;
  std::string_view string;  // Into the JSON.
  NumberRange::Bound number = 0;
};

// Nothing if it holds a number beyond 64 bits, whose digits parsing has lost.
std::optional<JsonValue> ReadJsonValue(const OrderedJson& json,
                                       WorkBudget& budget);

// `json` is a number.
NumberRange::Bound ExactNumber(const OrderedJson& json);

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_CONSTRAINTS_JSON_VALUE_H_
