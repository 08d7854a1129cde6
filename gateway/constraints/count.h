#ifndef TENON_GATEWAY_CONSTRAINTS_COUNT_H_
#define TENON_GATEWAY_CONSTRAINTS_COUNT_H_

#include <algorithm>
#include <limits>

namespace tenon::gateway {

// How many characters, items, properties or repetitions there may be.
struct Count {
  static constexpr int kUnbounded = std::numeric_limits<int>::max();
  // The most that a schema or a pattern may demand.
  static constexpr int kLargestMin = 10'000;

  bool bounded() const { return max != kUnbounded; }
  bool Contains(int count) const { return min <= count && count <= max; }

  // How many may follow the first `taken`.
  Count After(int taken) const {
    return {std::max(min - taken, 0), bounded() ? max - taken : max};
  }

  void Narrow(Count other) {
    min = std::max(min, other.min);
    max = std::min(max, other.max);
  }

  int min = 0;
  int max = kUnbounded;
};

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_CONSTRAINTS_COUNT_H_
