#include "gateway/constraints/keyword_values.h"

#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/status.h"
#include "gateway/constraints/checked_rule.h"
#include "gateway/constraints/formats.h"
#include "gateway/text/utf8.h"
#include "nlohmann/json.hpp"

namespace tenon::gateway {
namespace {

// A larger maximum is met by holding to this one.
constexpr int kLargestMax = 1'000'000;
constexpr double kLargestDivisor = 1e8;

}  // namespace

absl::Status Require(bool holds, const JsonPlace& at, std::string_view what) {
  return holds ? absl::OkStatus() : BadPath(at.path, "must be ", what);
}

absl::StatusOr<std::string_view> ReadString(const JsonPlace& at) {
  TENON_RETURN_IF_ERROR(Require(at.json->is_string(), at, "a string"));
  return at.json->get_ref<const std::string&>();
}

absl::Status ReadTypes(const JsonPlace& at, JsonTypes& types) {
  const auto named = [](const OrderedJson& name) {
    return name.is_string() ? TypesNamed(name.get_ref<const std::string&>())
                            : 0;
  };
  // A string is iterated as a list of itself.
  bool known = at.json->is_string() || at.json->is_array();
  types = 0;
  for (const OrderedJson& name : *at.json) {
    known = known && named(name) != 0;
    types |= named(name);
  }
  return Require(known, at, "the name of a JSON type, or an array of those");
}

absl::Status ReadCount(std::string_view keyword, const JsonPlace& at,
                       Count& count) {
  const auto number = at.json->is_number() ? ExactNumber(*at.json) : -1;
  TENON_RETURN_IF_ERROR(Require(number >= 0 && number == std::trunc(number), at,
                                "an integer that is not negative"));
  if (keyword.starts_with("max")) {
    count.max = number < kLargestMax ? static_cast<int>(number) : kLargestMax;
  } else if (number <= Count::kLargestMin) {
    count.min = static_cast<int>(number);
  } else {
    return BadPath(at.path, "is above the limit of ", Count::kLargestMin);
  }
  return absl::OkStatus();
}

absl::Status ReadBound(std::string_view keyword, const JsonPlace& at,
                       NumberRange& range) {
  TENON_RETURN_IF_ERROR(Require(at.json->is_number(), at, "a number"));
  const int sign = keyword.ends_with("inimum") ? 1 : -1;
  NumberRange::Bound bound = sign * ExactNumber(*at.json);
  if (at.json->is_number_float() && std::abs(bound) >= 0x1p63) {
    // It may be an integer that parsing has rounded.
    bound = std::nextafter(static_cast<double>(bound), HUGE_VAL);
  } else if (keyword.starts_with("exclusive")) {
    bound = NumberRange::Above(bound);
  }
  range.Narrow(sign > 0 ? NumberRange{.min = bound}
                        : NumberRange{.max = -bound});
  return absl::OkStatus();
}

absl::Status ReadDivisor(const JsonPlace& at, NumberRange& range) {
  const double divisor = at.json->is_number() ? at.json->get<double>() : 0;
  const double scaled = divisor * NumberRange::kDivisorScale;
  TENON_RETURN_IF_ERROR(Require(
      divisor > 0 && divisor <= kLargestDivisor && scaled == std::trunc(scaled),
      at,
      "a positive multiple of 1/16, up to 1e8: validators divide in binary, "
      "where 0.07 is no multiple of 0.01"));
  range.Narrow({.divisor = static_cast<int64_t>(scaled)});
  return absl::OkStatus();
}

absl::Status ReadFormat(const JsonPlace& at, Languages& languages,
                        NumberRange& range, Language& text) {
  TENON_ASSIGN_OR_RETURN(const std::string_view format, ReadString(at));
  if (format == "int32") {
    range.Narrow({.min = INT32_MIN, .max = INT32_MAX});
  } else if (format == "int64") {
    range.Narrow({.min = INT64_MIN, .max = INT64_MAX});
  } else if (const auto texts = FormatLanguage(format, languages)) {
    text = languages.And({text, *texts});
  } else if (format != "float" && format != "double") {
    return BadPath(at.path, "is ", Quote(format),
                   ", which would not be enforced; give a 'pattern' instead");
  }
  return absl::OkStatus();
}

}  // namespace tenon::gateway
