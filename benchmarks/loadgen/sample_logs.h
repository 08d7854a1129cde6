// The two logs that have an entry for each sample.

#ifndef TENON_BENCHMARKS_LOADGEN_SAMPLE_LOGS_H_
#define TENON_BENCHMARKS_LOADGEN_SAMPLE_LOGS_H_

#include <ostream>

#include "benchmarks/loadgen/test_result.h"

namespace tenon::loadgen {

// mlperf_log_accuracy.json: the responses that were kept.
void WriteAccuracyLog(const TestResult& result, std::ostream& out);

// mlperf_log_trace.json, in Chrome's trace format: a span for each sample of
// the reported run, or else of the accuracy run.
void WriteTraceLog(const TestResult& result, bool with_samples,
                   std::ostream& out);

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_SAMPLE_LOGS_H_
