#ifndef TENON_BENCHMARKS_LOADGEN_DISTRIBUTION_H_
#define TENON_BENCHMARKS_LOADGEN_DISTRIBUTION_H_

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "benchmarks/loadgen/clock.h"

namespace tenon::loadgen {

// Order statistics of a set of latencies. Those of an empty set are zero.
class Distribution {
 public:
  Distribution() = default;
  explicit Distribution(std::vector<Nanos> values)
      : sorted_(std::move(values)) {
    std::ranges::sort(sorted_);
  }

  bool empty() const { return sorted_.empty(); }
  int64_t size() const { return std::ssize(sorted_); }

  Nanos Min() const { return At(0); }
  Nanos Max() const { return Largest(1); }
  // The `rank`-th largest value, counting from 1.
  Nanos Largest(int64_t rank) const { return At(size() - rank); }
  // The value at position floor(size * fraction), as in MLPerf.
  Nanos Percentile(double fraction) const {
    // The nudge keeps 100 * 0.29 from rounding down to 28.
    return At(static_cast<int64_t>(size() * fraction * (1 + 1e-15)));
  }
  Nanos Mean() const {
    if (empty()) return 0;
    return static_cast<Nanos>(
        std::accumulate(sorted_.begin(), sorted_.end(), 0.0L) / size());
  }
  int64_t CountOver(Nanos bound) const {
    return sorted_.end() - std::ranges::upper_bound(sorted_, bound);
  }

 private:
  Nanos At(int64_t position) const {
    return empty() ? 0 : sorted_[std::clamp<int64_t>(position, 0, size() - 1)];
  }

  std::vector<Nanos> sorted_;
};

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_DISTRIBUTION_H_
