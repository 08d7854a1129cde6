#ifndef TENON_GATEWAY_JINJA_RENDERER_H_
#define TENON_GATEWAY_JINJA_RENDERER_H_

#include <span>
#include <string>

#include "gateway/jinja/syntax.h"
#include "gateway/jinja/value.h"

namespace tenon::gateway::jinja {

// Runs a template's statements. `variables` are dicts with strings for keys, of
// which the last takes precedence.
std::string RenderBlock(const Block& block, std::span<const Value> variables);

}  // namespace tenon::gateway::jinja

#endif  // TENON_GATEWAY_JINJA_RENDERER_H_
