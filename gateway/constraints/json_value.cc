#include "gateway/constraints/json_value.h"

#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_format.h"
#include "gateway/text/json_writer.h"
#include "nlohmann/json.hpp"

namespace tenon::gateway {
namespace {

JsonTypes TypeOf(const OrderedJson& json) {
  if (!json.is_number()) return TypesNamed(json.type_name());
  const NumberRange::Bound number = ExactNumber(json);
  return number == std::trunc(number) ? kIntegerType : kFractionType;
}

bool Append(const OrderedJson& json, WorkBudget& budget, std::string& text) {
  constexpr int kStepsForValue = 16;
  if (!budget.Spend(kStepsForValue + json.size())) return true;
  const auto append_string = [&](std::string_view string) {
    if (budget.Spend(string.size())) AppendJsonString(string, text);
  };
  const char* separator = "";
  if (json.is_object()) {
    std::map<std::string_view, const OrderedJson*> sorted;
    for (const auto& [key, member] :
         json.get_ref<const OrderedJson::object_t&>()) {
      sorted.emplace(key, &member);
    }
    text += '{';
    for (const auto& [key, member] : sorted) {
      text += std::exchange(separator, ", ");
      append_string(key);
      text += ": ";
      if (!Append(*member, budget, text)) return false;
    }
    text += '}';
  } else if (json.is_array()) {
    text += '[';
    for (const OrderedJson& element : json) {
      text += std::exchange(separator, ", ");
      if (!Append(element, budget, text)) return false;
    }
    text += ']';
  } else if (json.is_string()) {
    append_string(json.get_ref<const std::string&>());
  } else if (json.is_number_float() && TypeOf(json) == kIntegerType) {
    if (std::abs(json.get<double>()) >= 0x1p63) return false;
    absl::StrAppendFormat(&text, "%d", json.get<int64_t>());
  } else {
    text += json.dump();
  }
  return true;
}

}  // namespace

JsonTypes TypesNamed(std::string_view name) {
  constexpr std::pair<std::string_view, JsonTypes> kNames[] = {
      {"null", kNullType},       {"boolean", kBooleanType},
      {"integer", kIntegerType}, {"number", kNumberTypes},
      {"string", kStringType},   {"array", kArrayType},
      {"object", kObjectType}};
  for (const auto& [known, types] : kNames) {
    if (name == known) return types;
  }
  return 0;
}

std::optional<JsonValue> ReadJsonValue(const OrderedJson& json,
                                       WorkBudget& budget) {
  JsonValue value{.type = TypeOf(json)};
  if (!Append(json, budget, value.text)) return std::nullopt;
  if (json.is_string()) value.string = json.get_ref<const std::string&>();
  if (json.is_number()) value.number = ExactNumber(json);
  return value;
}

NumberRange::Bound ExactNumber(const OrderedJson& json) {
  return json.get<NumberRange::Bound>();
}

}  // namespace tenon::gateway
