#ifndef TENON_GATEWAY_JINJA_PARSER_H_
#define TENON_GATEWAY_JINJA_PARSER_H_

#include <string_view>

#include "gateway/jinja/syntax.h"

namespace tenon::gateway::jinja {

// `source` must be valid UTF-8.
Block ParseTemplate(std::string_view source);

}  // namespace tenon::gateway::jinja

#endif  // TENON_GATEWAY_JINJA_PARSER_H_
