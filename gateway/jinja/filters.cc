#include "gateway/jinja/filters.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "gateway/jinja/attributes.h"
#include "gateway/jinja/budget.h"
#include "gateway/jinja/error.h"
#include "gateway/jinja/operators.h"
#include "gateway/jinja/printing.h"
#include "gateway/jinja/sequence_filters.h"
#include "gateway/jinja/strings.h"
#include "gateway/text/utf8.h"

namespace tenon::gateway::jinja {
namespace {

std::string Indentation(const Value& width) {
  return width.is_string() ? std::string(width.string())
                           : Repeat(" ", width.integer());
}

// transformers' own, which unlike Jinja's keeps the order and escapes no HTML.
Value Json(const Value& subject, const Arguments& arguments) {
  const auto [ensure_ascii, indent, separators, sort_keys] =
      arguments.Bind({{"ensure_ascii", false},
                      {"indent", Value()},
                      {"separators", Value()},
                      {"sort_keys", false}});
  JsonStyle style{.ensure_ascii = ensure_ascii.IsTrue(),
                  .sort_keys = sort_keys.IsTrue()};
  if (!indent.is_none()) {
    style.indent = Indentation(indent);
    style.item_separator = ",";
  }
  if (!separators.is_none()) {
    if (separators.items().size() != 2) Fail("expected two separators");
    style.item_separator = separators.items()[0].string();
    style.key_separator = separators.items()[1].string();
  }
  Budget::SpendOnCopy(style.item_separator.size() + style.key_separator.size() +
                      (style.indent ? style.indent->size() : 0));
  return ToJson(subject, style);
}

Value Indent(const Value& subject, const Arguments& arguments) {
  const auto [width, first, blank] =
      arguments.Bind({{"width", 4}, {"first", false}, {"blank", false}});
  const Value indentation = Indentation(width);
  const std::vector<Value> lines =
      SplitLines(std::string(subject.string()) + '\n', /*keep_ends=*/false);
  std::string text;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (i > 0) text += '\n';
    if (i == 0 ? first.IsTrue() : blank.IsTrue() || lines[i].IsTrue()) {
      AppendText(indentation.string(), text);
    }
    AppendText(lines[i].string(), text);
  }
  return text;
}

std::optional<double> ToReal(const Value& subject) {
  if (subject.is_number() || subject.is_undefined()) return subject.real();
  if (!subject.is_string()) return std::nullopt;
  Budget::SpendOnScan(subject.string().size());
  double number = 0;
  // Abseil also reads hexadecimal, which Python does not.
  if (subject.string().find_first_of("xX") != std::string_view::npos ||
      !absl::SimpleAtod(Strip(subject.string()), &number)) {
    return std::nullopt;
  }
  return number;
}

Value ToInteger(const Value& subject, const Value& fallback) {
  if (subject.is_integral()) return subject.integer();
  const std::optional<double> real = ToReal(subject);
  if (!real || std::isnan(*real)) return fallback;
  int64_t exact = 0;
  if (subject.is_string() && absl::SimpleAtoi(subject.string(), &exact)) {
    return exact;
  }
  if (std::abs(*real) >= 0x1p63) {
    Fail("integers of more than 64 bits are not supported");
  }
  return static_cast<int64_t>(*real);
}

Value Round(const Value& subject, const Arguments& arguments) {
  const auto [precision, method] =
      arguments.Bind({{"precision", 0}, {"method", "common"}});
  const int64_t digits = precision.integer();
  if (digits < 0 || digits > 18) Fail("the precision must be from 0 to 18");
  if (method.string() == "common") {
    if (subject.is_integral()) return subject.integer();
    // Like Python, printing rounds the exact value, and ties to even.
    return *ToReal(absl::StrFormat("%.*f", digits, subject.real()));
  }
  if (method.string() != "ceil" && method.string() != "floor") {
    Fail("the method must be common, ceil or floor");
  }
  const double scale = std::pow(10, digits);
  const double scaled = subject.real() * scale;
  // Adding zero drops the sign of a zero, as Python's integers do.
  return 0.0 +
         (method.string() == "ceil" ? std::ceil(scaled) : std::floor(scaled)) /
             scale;
}

std::optional<Value> ApplyWithoutArguments(std::string_view name,
                                           const Value& subject) {
  if (name == "length" || name == "count") return subject.Length();
  if (name == "string") return ToString(subject);
  if (name == "list") return subject.ToList();
  if (name == "safe") {
    return Value::Markup(std::string(ToString(subject).string()));
  }
  if (name == "escape" || name == "e") {
    if (subject.is_markup()) return subject;
    return Value::Markup(EscapeHtml(ToString(subject).string()));
  }
  if (name == "abs") {
    if (!subject.is_integral()) return std::abs(subject.real());
    return Arithmetic("*", subject, subject.integer() < 0 ? -1 : 1);
  }
  for (const auto& [filter, target] :
       {std::pair("lower", Case::kLower), std::pair("upper", Case::kUpper),
        std::pair("capitalize", Case::kCapitalized),
        std::pair("title", Case::kTitleFilter)}) {
    if (name == filter) return ChangeCase(ToString(subject).string(), target);
  }
  return std::nullopt;
}

}  // namespace

Value ApplyFilter(std::string_view name, const Value& subject,
                  const Arguments& arguments) {
  if (std::optional<Value> result = ApplyWithoutArguments(name, subject)) {
    arguments.ExpectNone();
    return *std::move(result);
  }
  if (name == "tojson") return Json(subject, arguments);
  if (name == "trim") {
    return GetAttribute(ToString(subject), "strip").object().Call(arguments);
  }
  if (name == "default" || name == "d") {
    const auto [fallback, if_false] =
        arguments.Bind({{"default_value", ""}, {"boolean", false}});
    return subject.is_undefined() || (if_false.IsTrue() && !subject.IsTrue())
               ? fallback
               : subject;
  }
  if (name == "replace") {
    const auto [old, with, count] =
        arguments.Bind({{"old"}, {"new"}, {"count", Value()}});
    return Replace(ToString(subject).string(), ToString(old).string(),
                   ToString(with).string(),
                   count.is_none() ? -1 : count.integer());
  }
  if (name == "indent") return Indent(subject, arguments);
  if (name == "round") return Round(subject, arguments);
  if (name == "int") {
    return ToInteger(subject, arguments.Bind({{"default", 0}})[0]);
  }
  if (name == "float") {
    const auto [fallback] = arguments.Bind({{"default", 0.0}});
    const std::optional<double> real = ToReal(subject);
    return real ? Value(*real) : fallback;
  }
  std::optional<Value> result =
      name == "map" ? Map(subject, arguments, ApplyFilter)
                    : ApplySequenceFilter(name, subject, arguments);
  if (!result) Fail("the filter ", Quote(name), " is not supported");
  return *std::move(result);
}

}  // namespace tenon::gateway::jinja
