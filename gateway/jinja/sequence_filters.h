// The filters that work on the items of a list, a dict or a string.

#ifndef TENON_GATEWAY_JINJA_SEQUENCE_FILTERS_H_
#define TENON_GATEWAY_JINJA_SEQUENCE_FILTERS_H_

#include <optional>
#include <string_view>

#include "gateway/jinja/value.h"

namespace tenon::gateway::jinja {

// Empty if `name` is not one of them.
std::optional<Value> ApplySequenceFilter(std::string_view name,
                                         const Value& subject,
                                         const Arguments& arguments);

// `map`, which applies any other filter through `apply`.
Value Map(const Value& subject, const Arguments& arguments,
          Value (*apply)(std::string_view, const Value&, const Arguments&));

}  // namespace tenon::gateway::jinja

#endif  // TENON_GATEWAY_JINJA_SEQUENCE_FILTERS_H_
