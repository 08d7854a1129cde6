#ifndef TENON_GATEWAY_JINJA_TEMPLATE_H_
#define TENON_GATEWAY_JINJA_TEMPLATE_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "gateway/jinja/limits.h"
#include "nlohmann/json_fwd.hpp"

namespace tenon::gateway::jinja {

struct Statement;

// A Jinja template, in the environment that transformers gives to chat
// templates. Cheap to copy, and thread-safe. Every error is InvalidArgument,
// and one in the template starts with "line L, column C: ".
class Template {
 public:
  static absl::StatusOr<Template> Parse(std::string_view source);

  // Both arguments are JSON objects of variables; the first takes precedence.
  // Time, memory and stack are bounded, by `limits` and as budget.h says.
  absl::StatusOr<std::string> Render(const nlohmann::ordered_json& variables,
                                     const nlohmann::ordered_json& defaults,
                                     const Limits& limits) const;

 private:
  std::shared_ptr<const std::vector<Statement>> statements_;
};

}  // namespace tenon::gateway::jinja

#endif  // TENON_GATEWAY_JINJA_TEMPLATE_H_
