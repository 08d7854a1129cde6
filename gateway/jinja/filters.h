#ifndef TENON_GATEWAY_JINJA_FILTERS_H_
#define TENON_GATEWAY_JINJA_FILTERS_H_

#include <string_view>

#include "gateway/jinja/value.h"

namespace tenon::gateway::jinja {

// `subject | name(arguments)`.
Value ApplyFilter(std::string_view name, const Value& subject,
                  const Arguments& arguments);

}  // namespace tenon::gateway::jinja

#endif  // TENON_GATEWAY_JINJA_FILTERS_H_
