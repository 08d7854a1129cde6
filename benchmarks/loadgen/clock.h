#ifndef TENON_BENCHMARKS_LOADGEN_CLOCK_H_
#define TENON_BENCHMARKS_LOADGEN_CLOCK_H_

#include <chrono>
#include <cstdint>
#include <thread>

namespace tenon::loadgen {

using Nanos = int64_t;

inline double ToSeconds(Nanos time) { return static_cast<double>(time) / 1e9; }

// The monotonic clock. Tests override it; Now() must stay thread-safe.
class Clock {
 public:
  virtual ~Clock() = default;

  virtual Nanos Now() {
    const std::chrono::nanoseconds now =
        std::chrono::steady_clock::now().time_since_epoch();
    return now.count();
  }
  virtual void Sleep(Nanos duration) {
    std::this_thread::sleep_for(std::chrono::nanoseconds(duration));
  }
};

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_CLOCK_H_
