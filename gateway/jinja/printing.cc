#include "gateway/jinja/printing.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "gateway/jinja/budget.h"
#include "gateway/jinja/error.h"
#include "gateway/jinja/operators.h"
#include "gateway/jinja/strings.h"
#include "gateway/text/utf8.h"

namespace tenon::gateway::jinja {
namespace {

using Type = Value::Type;

std::string FormatReal(double number) {
  if (std::isnan(number)) return "nan";
  const double size = std::abs(number);
  const bool fixed = size == 0 || (size >= 1e-4 && size < 1e16);
  char digits[32];
  std::string text(digits, std::to_chars(digits, std::end(digits), number,
                                         fixed ? std::chars_format::fixed
                                               : std::chars_format::scientific)
                               .ptr);
  if (fixed && number == std::floor(number)) text += ".0";
  return text;
}

void AppendHexEscape(int32_t code, bool as_json, std::string& text) {
  if (code > 0xFFFF && as_json) {
    AppendHexEscape(0xD800 + ((code - 0x10000) >> 10), as_json, text);
    AppendHexEscape(0xDC00 + (code & 0x3FF), as_json, text);
  } else if (code > 0xFFFF) {
    absl::StrAppend(&text, "\\U", absl::Hex(code, absl::kZeroPad8));
  } else if (code > 0xFF || as_json) {
    absl::StrAppend(&text, "\\u", absl::Hex(code, absl::kZeroPad4));
  } else {
    absl::StrAppend(&text, "\\x", absl::Hex(code, absl::kZeroPad2));
  }
}

// As JSON in that style, or without one as Python's repr().
void AppendQuoted(std::string_view string, const JsonStyle* json,
                  std::string& text) {
  Budget::SpendOnScan(string.size());
  const bool as_json = json != nullptr;
  const char quote = as_json || (string.find('\'') != std::string_view::npos &&
                                 string.find('"') == std::string_view::npos)
                         ? '"'
                         : '\'';
  const std::string_view named = as_json ? "\\\n\r\t\b\f" : "\\\n\r\t";
  text += quote;
  for (size_t at = 0; at < string.size();) {
    const std::string_view character = CharacterAt(string, at);
    at += character.size();
    const int32_t code = CodePoint(character);
    const size_t name = named.find(character[0]);
    if (name != std::string_view::npos || code == quote) {
      text += '\\';
      text += code == quote ? quote : "\\nrtbf"[name];
    } else if (as_json ? code < ' ' || (json->ensure_ascii && code > '~')
                       : !IsPrintable(code)) {
      AppendHexEscape(code, as_json, text);
    } else {
      text += character;
    }
    Budget::CheckStringSize(text.size());
  }
  text += quote;
}

void AppendRepr(const Value& value, std::string& text) {
  switch (value.type()) {
    case Type::kNone:
      return AppendText("None", text);
    case Type::kUndefined:
      return AppendText("Undefined", text);
    case Type::kBool:
      return AppendText(value.IsTrue() ? "True" : "False", text);
    case Type::kInt:
      return AppendText(absl::StrCat(value.integer()), text);
    case Type::kFloat:
      return AppendText(FormatReal(value.real()), text);
    case Type::kString:
      return AppendQuoted(value.string(), nullptr, text);
    case Type::kDict:
      text += '{';
      for (const auto& entry : value.entries()) {
        if (&entry != value.entries().data()) text += ", ";
        AppendRepr(entry.first, text);
        text += ": ";
        AppendRepr(entry.second, text);
      }
      return AppendText("}", text);
    case Type::kList:
    case Type::kTuple:
      text += value.type() == Type::kList ? '[' : '(';
      for (const Value& item : value.items()) {
        if (&item != value.items().data()) text += ", ";
        AppendRepr(item, text);
      }
      if (value.type() == Type::kList) return AppendText("]", text);
      return AppendText(value.Length() == 1 ? ",)" : ")", text);
    default:
      Fail("printing a ", value.type_name(), " is not supported");
  }
}

std::string JsonScalar(const Value& value) {
  if (value.is_none()) return "null";
  if (value.type() == Type::kBool) return value.IsTrue() ? "true" : "false";
  if (value.type() == Type::kInt) return absl::StrCat(value.integer());
  if (!value.is_number()) value.FailAsNot("something that JSON can hold");
  if (std::isfinite(value.real())) return FormatReal(value.real());
  if (std::isnan(value.real())) return "NaN";
  return value.real() < 0 ? "-Infinity" : "Infinity";
}

void AppendJson(const Value& value, const JsonStyle& style, int level,
                std::string& text) {
  if (value.is_string()) return AppendQuoted(value.string(), &style, text);
  if (!value.is_dict() && value.type() != Type::kList &&
      value.type() != Type::kTuple) {
    return AppendText(JsonScalar(value), text);
  }
  Value::Entries entries;
  if (value.is_dict()) entries = value.entries();
  if (style.sort_keys) {
    std::ranges::stable_sort(entries, [](const auto& a, const auto& b) {
      return Compare("<", a.first, b.first);
    });
  }
  const auto break_line = [&](int indents) {
    if (style.indent) AppendText("\n" + Repeat(*style.indent, indents), text);
  };
  text += value.is_dict() ? '{' : '[';
  for (size_t i = 0; i < value.Length(); ++i) {
    if (i > 0) AppendText(style.item_separator, text);
    break_line(level + 1);
    if (value.is_dict()) {
      const Value& key = entries[i].first;
      AppendQuoted(key.is_string() ? key.string() : JsonScalar(key), &style,
                   text);
      AppendText(style.key_separator, text);
    }
    AppendJson(value.is_dict() ? entries[i].second : value.items()[i], style,
               level + 1, text);
  }
  if (value.IsTrue()) break_line(level);
  AppendText(value.is_dict() ? "}" : "]", text);
}

}  // namespace

Value ToString(const Value& value) {
  if (value.is_string()) return value;
  std::string text;
  if (!value.is_undefined()) AppendRepr(value, text);
  return text;
}

std::string ToJson(const Value& value, const JsonStyle& style) {
  std::string text;
  AppendJson(value, style, 0, text);
  return text;
}

}  // namespace tenon::gateway::jinja
