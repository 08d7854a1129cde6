#ifndef TENON_GATEWAY_JINJA_LIMITS_H_
#define TENON_GATEWAY_JINJA_LIMITS_H_

#include <cstddef>

namespace tenon::gateway::jinja {

// Bounds on one rendering.
struct Limits {
  // A step is about the work of evaluating one expression.
  size_t max_steps = 20'000'000;
  // Of any one string, and so of the output.
  size_t max_string_bytes = size_t{64} << 20;
  // Of statements and expressions under evaluation, through all macro calls. It
  // protects the stack, so it must not be raised.
  int max_depth = 600;
};

}  // namespace tenon::gateway::jinja

#endif  // TENON_GATEWAY_JINJA_LIMITS_H_
