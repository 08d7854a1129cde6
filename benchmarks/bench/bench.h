#ifndef TENON_BENCHMARKS_BENCH_BENCH_H_
#define TENON_BENCHMARKS_BENCH_BENCH_H_

#include "absl/status/status.h"
#include "benchmarks/bench/options.h"

namespace tenon::bench {

// Does all of `tenon bench`: measures a server, with progress on standard
// error, prints a table to standard output and writes the result files.
//
// SIGINT and SIGTERM stop the test early. That, or a request that failed, is an
// error, returned after the results are written. An INVALID run alone is not.
absl::Status RunBench(const Options& options);

}  // namespace tenon::bench

#endif  // TENON_BENCHMARKS_BENCH_BENCH_H_
