#include "gateway/text/json_writer.h"

#include <charconv>
#include <iterator>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace tenon::gateway {

void AppendJsonString(std::string_view text, std::string& json) {
  json += '"';
  for (const char c : text) {
    if (c == '"' || c == '\\') {
      json += '\\';
      json += c;
    } else if (c == '\n') {
      json += "\\n";
    } else if (static_cast<unsigned char>(c) < 0x20) {
      absl::StrAppend(&json, "\\u", absl::Hex(c, absl::kZeroPad4));
    } else {
      json += c;
    }
  }
  json += '"';
}

void AppendJsonNumber(double value, std::string& json) {
  char buffer[32];
  const std::string_view digits(
      buffer, std::to_chars(buffer, std::end(buffer), value).ptr);
  json += digits;
  // Parsers read "-0" as the integer 0.
  if (digits.find_first_of(".e") == std::string_view::npos) json += ".0";
}

}  // namespace tenon::gateway
