// MLPerf's test of whether a run was long enough to support a claim about a
// latency percentile, with 99 % confidence. `percentile` is a fraction.

#ifndef TENON_BENCHMARKS_LOADGEN_EARLY_STOPPING_H_
#define TENON_BENCHMARKS_LOADGEN_EARLY_STOPPING_H_

#include <cstdint>

namespace tenon::loadgen {

// The fewest queries among which `num_over` may exceed the bound.
int64_t QueriesNeeded(int64_t num_over, double percentile);

// The greatest t with QueriesNeeded(t) <= `num_queries`, or 0 if t = 1 needs
// more. The t-th largest latency is a safe estimate of the percentile.
int64_t EstimateRank(int64_t num_queries, double percentile);

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_EARLY_STOPPING_H_
