#ifndef TENON_GATEWAY_JINJA_PREDICATES_H_
#define TENON_GATEWAY_JINJA_PREDICATES_H_

#include <string_view>

#include "gateway/jinja/value.h"

namespace tenon::gateway::jinja {

// What Jinja calls a test: `subject is name(arguments)`.
bool ApplyTest(std::string_view name, const Value& subject,
               const Arguments& arguments);

}  // namespace tenon::gateway::jinja

#endif  // TENON_GATEWAY_JINJA_PREDICATES_H_
