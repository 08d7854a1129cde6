#ifndef TENON_BENCHMARKS_BENCH_RESULT_JSON_H_
#define TENON_BENCHMARKS_BENCH_RESULT_JSON_H_

#include <string>

#include "benchmarks/bench/hardware.h"
#include "benchmarks/bench/measurement.h"

namespace tenon::bench {

// Raised when a member is removed or changes its meaning.
inline constexpr int kResultFormatVersion = 1;

// The text of result.json, which docs/benchmarking.md describes.
std::string FormatResultJson(const Measurement& measurement,
                             const Hardware& client);

}  // namespace tenon::bench

#endif  // TENON_BENCHMARKS_BENCH_RESULT_JSON_H_
