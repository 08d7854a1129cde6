#ifndef TENON_BENCHMARKS_LOADGEN_PEAK_SEARCH_H_
#define TENON_BENCHMARKS_LOADGEN_PEAK_SEARCH_H_

#include <cmath>
#include <optional>

#include "absl/functional/function_ref.h"

namespace tenon::loadgen {

enum class Trial { kSustained, kNotSustained, kStopSearch };

// Multiplies the rate by 1 + `step` until a trial is not sustained, and then
// bisects to `decimals` places. Returns the highest sustained rate, or nothing
// if the first trial was not.
inline std::optional<double> FindPeak(double start, double step, int decimals,
                                      absl::FunctionRef<Trial(double)> run) {
  const double scale = std::pow(10.0, decimals);
  std::optional<double> low;
  std::optional<double> high;
  for (double rate = start;;) {
    const Trial trial = run(rate);
    if (trial == Trial::kStopSearch) return low;
    (trial == Trial::kSustained ? low : high) = rate;
    if (!low) return std::nullopt;
    if (high && std::floor(*low * scale) + 1 >= std::floor(*high * scale)) {
      return low;
    }
    rate = high ? (*low + *high) / 2 : *low * (1 + step);
  }
}

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_PEAK_SEARCH_H_
