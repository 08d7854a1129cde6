// The objects that a template is given: global functions, and `loop`.

#ifndef TENON_GATEWAY_JINJA_OBJECTS_H_
#define TENON_GATEWAY_JINJA_OBJECTS_H_

#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <string_view>

#include "gateway/jinja/budget.h"
#include "gateway/jinja/value.h"

namespace tenon::gateway::jinja {

Value MakeFunction(std::function<Value(const Arguments&)> function);

// The variable `loop` in the pass over item `index` of `list`.
Value MakeLoop(const Value& list, size_t index);

// The global functions of one rendering. Must outlive every use of its values.
class Globals {
 public:
  std::optional<Value> Find(std::string_view name);

 private:
  // Only a namespace can come to contain itself. Its attributes are owned here
  // and not by the value, so that no cycle leaks.
  std::deque<Value::Entries> namespaces_;
  Reservation reservation_{0};
};

}  // namespace tenon::gateway::jinja

#endif  // TENON_GATEWAY_JINJA_OBJECTS_H_
