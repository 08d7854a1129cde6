#ifndef TENON_PLANNER_PACKING_EFFORT_H_
#define TENON_PLANNER_PACKING_EFFORT_H_

#include <cstdint>
#include <random>

#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace tenon::planner {

// Counts a search's work, and says when it must stop. A unit is about one turn
// of an inner loop.
class Effort {
 public:
  Effort(int64_t max_work, absl::Time deadline)
      : max_work_(max_work), deadline_(deadline) {}

  void Spend(int64_t work) { spent_ += work; }
  int64_t spent() const { return spent_; }

  bool IsUsedUp() const {
    return spent_ >= max_work_ || absl::Now() >= deadline_;
  }

 private:
  int64_t max_work_;
  absl::Time deadline_;
  int64_t spent_ = 0;
};

// A factor from 1 to 1.3, which reorders buffers of similar priority. Unlike
// the standard distributions, it is the same with every library.
inline double Jitter(std::minstd_rand& random) {
  return 1 + 0.3 * random() / std::minstd_rand::max();
}

}  // namespace tenon::planner

#endif  // TENON_PLANNER_PACKING_EFFORT_H_
