#ifndef TENON_KERNELS_ACTIVITY_H_
#define TENON_KERNELS_ACTIVITY_H_

#include <chrono>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace tenon::kernels {

// Follows the steps on a device, for the sake of health and draining.
// Thread-safe.
class Activity {
 public:
  void OnStepBegun() {
    const absl::MutexLock lock(mutex_);
    if (steps_++ == 0) since_ = Clock::now();
  }

  void OnStepEnded() {
    const absl::MutexLock lock(mutex_);
    --steps_;
    since_ = Clock::now();
  }

  // Forgets the steps that failed before their end.
  void OnCallEnded() {
    const absl::MutexLock lock(mutex_);
    steps_ = 0;
  }

  bool IsStuckFor(absl::Duration time) const {
    const absl::MutexLock lock(mutex_);
    return steps_ > 0 && absl::FromChrono(Clock::now() - since_) > time;
  }

  bool IsIdleFor(absl::Duration time) const {
    const absl::MutexLock lock(mutex_);
    return steps_ == 0 && absl::FromChrono(Clock::now() - since_) > time;
  }

 private:
  using Clock = std::chrono::steady_clock;

  mutable absl::Mutex mutex_;
  int steps_ ABSL_GUARDED_BY(mutex_) = 0;
  // When the oldest step became the oldest, or the last one ended.
  Clock::time_point since_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tenon::kernels

#endif  // TENON_KERNELS_ACTIVITY_H_
