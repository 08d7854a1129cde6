#ifndef TENON_GATEWAY_TEXT_ORDERED_JSON_H_
#define TENON_GATEWAY_TEXT_ORDERED_JSON_H_

#include <string_view>

#include "nlohmann/json_fwd.hpp"

namespace tenon::gateway {

// Its objects keep their members in order, as Python's do, and are searched
// member by member.
using OrderedJson = nlohmann::ordered_json;

// `text` is one that ParseJson accepts. Time is linear in its length, where the
// library's own parser takes quadratic time on a wide object. A repeated key
// has its first place and its last value.
OrderedJson ParseOrderedJson(std::string_view text);

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TEXT_ORDERED_JSON_H_
