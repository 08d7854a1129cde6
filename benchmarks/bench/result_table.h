// Results as text for a terminal.

#ifndef TENON_BENCHMARKS_BENCH_RESULT_TABLE_H_
#define TENON_BENCHMARKS_BENCH_RESULT_TABLE_H_

#include <string>

#include "benchmarks/bench/measurement.h"
#include "benchmarks/loadgen/test_result.h"

namespace tenon::bench {

// One line, without its end, on a trial of a peak search.
std::string FormatTrial(const loadgen::EvaluatedRun& trial);

std::string FormatResultTable(const Measurement& measurement);

}  // namespace tenon::bench

#endif  // TENON_BENCHMARKS_BENCH_RESULT_TABLE_H_
