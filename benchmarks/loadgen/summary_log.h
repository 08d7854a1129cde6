#ifndef TENON_BENCHMARKS_LOADGEN_SUMMARY_LOG_H_
#define TENON_BENCHMARKS_LOADGEN_SUMMARY_LOG_H_

#include <array>
#include <string>
#include <string_view>

#include "benchmarks/loadgen/test_result.h"

namespace tenon::loadgen {

// Those that the summary and the detail log list, in percent.
inline constexpr std::array kLoggedPercentiles = {50.0, 90.0, 95.0,
                                                  97.0, 99.0, 99.9};

// The text of mlperf_log_summary.txt. Tools parse it, so spacing matters.
std::string FormatSummary(std::string_view system_name,
                          const TestResult& result);

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_SUMMARY_LOG_H_
