#ifndef TENON_GATEWAY_JINJA_PRINTING_H_
#define TENON_GATEWAY_JINJA_PRINTING_H_

#include <optional>
#include <string>

#include "gateway/jinja/value.h"

namespace tenon::gateway::jinja {

// Python's str(). What is undefined is empty; a function or a generator, for
// which Python prints an address, is an error.
Value ToString(const Value& value);

struct JsonStyle {
  bool ensure_ascii = false;
  bool sort_keys = false;
  std::optional<std::string> indent;
  std::string item_separator = ", ";
  std::string key_separator = ": ";
};

// Python's json.dumps().
std::string ToJson(const Value& value, const JsonStyle& style);

}  // namespace tenon::gateway::jinja

#endif  // TENON_GATEWAY_JINJA_PRINTING_H_
