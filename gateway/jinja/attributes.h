#ifndef TENON_GATEWAY_JINJA_ATTRIBUTES_H_
#define TENON_GATEWAY_JINJA_ATTRIBUTES_H_

#include "gateway/jinja/value.h"

namespace tenon::gateway::jinja {

// owner.name and owner[key]. As in Jinja, the first prefers a method and the
// second an element, each falls back on the other, and what is missing is
// undefined. So is a method that would change its owner.
Value GetAttribute(const Value& owner, const Value& name);
Value GetItem(const Value& owner, const Value& key);

}  // namespace tenon::gateway::jinja

#endif  // TENON_GATEWAY_JINJA_ATTRIBUTES_H_
