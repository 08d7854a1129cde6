#ifndef TENON_GATEWAY_CONSTRAINTS_WORK_BUDGET_H_
#define TENON_GATEWAY_CONSTRAINTS_WORK_BUDGET_H_

#include <cstdint>

namespace tenon::gateway {

// Bounds the time and memory that one request's grammar may take to make. Work
// that finds it exhausted winds up at once with any result, and whoever started
// that work checks exhausted() before using it.
class WorkBudget {
 public:
  // Whether to go on. A step is about as much as copying a few words.
  bool Spend(int64_t steps) {
    left_ -= steps;
    return !exhausted();
  }

  // For work that has met a limit of its own.
  void Exhaust() { left_ = -1; }

  bool exhausted() const { return left_ < 0; }

 private:
  int64_t left_ = 4'000'000;
};

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_CONSTRAINTS_WORK_BUDGET_H_
