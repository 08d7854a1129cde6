// A load generator that follows the rules and log formats of MLPerf LoadGen 6.
// docs/benchmarking.md lists where it differs.

#ifndef TENON_BENCHMARKS_LOADGEN_LOADGEN_H_
#define TENON_BENCHMARKS_LOADGEN_LOADGEN_H_

#include <atomic>
#include <functional>

#include "absl/status/statusor.h"
#include "benchmarks/loadgen/clock.h"
#include "benchmarks/loadgen/log_files.h"          // IWYU pragma: export
#include "benchmarks/loadgen/settings.h"           // IWYU pragma: export
#include "benchmarks/loadgen/system_under_test.h"  // IWYU pragma: export
#include "benchmarks/loadgen/test_result.h"        // IWYU pragma: export

namespace tenon::loadgen {

struct TestOptions {
  LogSettings log;
  // When this turns true, for example in a signal handler, the test stops
  // issuing and reports what has completed.
  const std::atomic<bool>* stop = nullptr;
  // Called after each performance run.
  std::function<void(const EvaluatedRun&)> on_run_end;
  // Replaces the monotonic clock.
  Clock* clock = nullptr;
};

// Runs a test on the calling thread and writes its four log files. Blocks until
// `system` has ended every sample. An INVALID run is a result, not an error.
//
// Errors:
//   InvalidArgument: the settings make no sense; nothing was issued.
//   Others: a log file could not be written.
absl::StatusOr<TestResult> RunTest(SystemUnderTest& system,
                                   SampleLibrary& library,
                                   const Settings& settings,
                                   const TestOptions& options = {});

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_LOADGEN_H_
