#ifndef TENON_BENCHMARKS_LOADGEN_TEST_RESULT_H_
#define TENON_BENCHMARKS_LOADGEN_TEST_RESULT_H_

#include <cstddef>
#include <optional>
#include <vector>

#include "benchmarks/loadgen/report.h"
#include "benchmarks/loadgen/run.h"

namespace tenon::loadgen {

struct EvaluatedRun {
  Run run;
  Report report;
};

struct TestResult {
  // The performance run that the logs describe, or null if there was none.
  const EvaluatedRun* Reported() const {
    return performance.empty() ? nullptr : &performance[reported_index];
  }

  std::optional<Run> accuracy;
  // One run, or each trial of a peak search in order.
  std::vector<EvaluatedRun> performance;
  size_t reported_index = 0;
  bool interrupted = false;
  ErrorList errors;
};

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_TEST_RESULT_H_
