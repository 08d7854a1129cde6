#ifndef TENON_BENCHMARKS_LOADGEN_PLAN_H_
#define TENON_BENCHMARKS_LOADGEN_PLAN_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "benchmarks/loadgen/clock.h"
#include "benchmarks/loadgen/settings.h"
#include "benchmarks/loadgen/system_under_test.h"

namespace tenon::loadgen {

// Checked settings, and what follows from them for one scenario and library.
// MLPerf's logs call these the effective settings.
struct Plan {
  Settings settings;
  SampleIndex resident_count;
  SampleIndex accuracy_count;
  int64_t samples_per_query;
  // The arrival rate, or in the other scenarios the expected rate of queries.
  double target_qps;
  Nanos target_latency;
  double percentile;
  // A performance run issues for this long, and this many queries, ...
  Nanos target_duration;
  int64_t min_query_count;
  // ... and ends on a multiple of this count.
  int64_t query_count_multiple;
  double accuracy_log_probability;
};

// Fails with InvalidArgument, naming the setting that makes no sense.
absl::StatusOr<Plan> MakePlan(const Settings& settings, SampleIndex total_count,
                              SampleIndex resident_count);

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_PLAN_H_
