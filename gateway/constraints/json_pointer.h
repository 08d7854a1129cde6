#ifndef TENON_GATEWAY_CONSTRAINTS_JSON_POINTER_H_
#define TENON_GATEWAY_CONSTRAINTS_JSON_POINTER_H_

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "gateway/constraints/work_budget.h"
#include "gateway/text/ordered_json.h"

namespace tenon::gateway {

// A part of a request's JSON, with what errors call it.
struct JsonPlace {
  // `key` is cut short if it is long.
  JsonPlace Member(std::string_view key, const OrderedJson& member) const;
  JsonPlace Element(size_t index) const;

  const OrderedJson* json = nullptr;
  std::string path;
};

// Whether references within `json` are relative to it and not to the root.
bool HasOwnBase(const OrderedJson& json);

// Follows a reference such as "#/$defs/a~1b". Nothing if it leads out of
// `root`, to nothing in it, or through a part that HasOwnBase.
std::optional<JsonPlace> FollowPointer(JsonPlace root,
                                       std::string_view reference,
                                       WorkBudget& budget);

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_CONSTRAINTS_JSON_POINTER_H_
