#ifndef TENON_GATEWAY_JINJA_ERROR_H_
#define TENON_GATEWAY_JINJA_ERROR_H_

#include <optional>
#include <string>

#include "absl/strings/str_cat.h"

namespace tenon::gateway::jinja {

// Both count from 1; a column is a character.
struct Location {
  int line = 1;
  int column = 1;
};

// Nearly every operation of an interpreter can fail, so this package throws.
// Template turns an Error into a Status: none reaches a caller.
struct Error {
  std::string message;
  // If empty, the innermost expression or statement fills it in.
  std::optional<Location> location;
};

template <typename... Pieces>
[[noreturn]] void Fail(const Pieces&... pieces) {
  throw Error{absl::StrCat(pieces...), std::nullopt};
}

template <typename... Pieces>
[[noreturn]] void FailAt(Location location, const Pieces&... pieces) {
  throw Error{absl::StrCat(pieces...), location};
}

}  // namespace tenon::gateway::jinja

#endif  // TENON_GATEWAY_JINJA_ERROR_H_
