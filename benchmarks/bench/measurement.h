#ifndef TENON_BENCHMARKS_BENCH_MEASUREMENT_H_
#define TENON_BENCHMARKS_BENCH_MEASUREMENT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "benchmarks/bench/figures.h"
#include "benchmarks/bench/options.h"
#include "benchmarks/loadgen/settings.h"
#include "benchmarks/loadgen/test_result.h"

namespace tenon::bench {

// All that one `tenon bench` did and found.
struct Measurement {
  // With the URL, model, label, prompt seed and output folder filled in.
  Options options;
  loadgen::Settings settings;
  std::string workload;
  int64_t max_in_flight = 0;

  loadgen::TestResult result;
  // One for each run of `result`.
  std::optional<Figures> accuracy;
  std::vector<Figures> performance;
};

}  // namespace tenon::bench

#endif  // TENON_BENCHMARKS_BENCH_MEASUREMENT_H_
