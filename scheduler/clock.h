#ifndef TENON_SCHEDULER_CLOCK_H_
#define TENON_SCHEDULER_CLOCK_H_

#include <functional>

#include "absl/time/time.h"

namespace tenon::scheduler {

// The time since any fixed moment. It must not go back.
using Clock = std::function<absl::Duration()>;

}  // namespace tenon::scheduler

#endif  // TENON_SCHEDULER_CLOCK_H_
