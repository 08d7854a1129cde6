#ifndef TENON_BENCHMARKS_LOADGEN_SCHEDULE_H_
#define TENON_BENCHMARKS_LOADGEN_SCHEDULE_H_

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>

#include "absl/types/span.h"
#include "benchmarks/loadgen/clock.h"

namespace tenon::loadgen {

// The arrival times of the Server scenario.
class Schedule {
 public:
  // Poisson arrivals from time 0, to the nanosecond those of MLPerf LoadGen.
  // If `replay` is not empty, its entries divided by the rate instead; it must
  // outlive this object.
  Schedule(double rate, uint64_t seed, absl::Span<const double> replay = {})
      : rate_(rate), random_(static_cast<uint32_t>(seed)), replay_(replay) {}

  // Must not be called past the end of a replay.
  Nanos Next() {
    if (!replay_.empty()) {
      return std::llround(replay_[num_replayed_++] / rate_ * 1e9);
    }
    const Nanos arrival = next_;
    // Spelled out, because std::exponential_distribution varies by library.
    const uint64_t low = random_();
    const uint64_t bits = low | static_cast<uint64_t>(random_()) << 32;
    const double uniform = std::fmin(bits * 0x1p-64, 1 - 0x1p-53);
    next_ += static_cast<Nanos>(-std::log(1 - uniform) / rate_ * 1e9);
    return arrival;
  }

 private:
  double rate_;
  std::mt19937 random_;
  absl::Span<const double> replay_;
  size_t num_replayed_ = 0;
  Nanos next_ = 0;
};

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_SCHEDULE_H_
