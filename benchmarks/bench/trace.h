// Reads request traces: when each request arrived, and how long it was.

#ifndef TENON_BENCHMARKS_BENCH_TRACE_H_
#define TENON_BENCHMARKS_BENCH_TRACE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace tenon::bench {

// The longest prompt or answer that a workload may ask for, in tokens.
inline constexpr int32_t kMaxTokens = 1 << 24;

struct TraceRow {
  absl::Duration arrival;
  int32_t input_tokens;
  int32_t output_tokens;
};

// Parses a CSV table with the columns TIMESTAMP, ContextTokens and
// GeneratedTokens, in any order and case and among any others. Commas,
// semicolons or tabs separate the fields. A timestamp is an ISO 8601 date and
// time, or a number of seconds.
//
// Returns at least one row, sorted by arrival, with the first arrival at zero.
// Fails with InvalidArgument and the number of the offending line.
absl::StatusOr<std::vector<TraceRow>> ParseTrace(std::string_view text);

// The same for a file, with its path in any error.
absl::StatusOr<std::vector<TraceRow>> ReadTrace(const std::string& path);

}  // namespace tenon::bench

#endif  // TENON_BENCHMARKS_BENCH_TRACE_H_
