#ifndef TENON_BENCHMARKS_LOADGEN_DETAIL_LOG_H_
#define TENON_BENCHMARKS_LOADGEN_DETAIL_LOG_H_

#include <ostream>
#include <string_view>

#include "benchmarks/loadgen/plan.h"
#include "benchmarks/loadgen/record_writer.h"
#include "benchmarks/loadgen/settings.h"
#include "benchmarks/loadgen/system_under_test.h"
#include "benchmarks/loadgen/test_result.h"

namespace tenon::loadgen {

// Writes mlperf_log_detail.txt, with the keys that MLPerf's tools read.
class DetailLog {
 public:
  // `out` must outlive this object.
  explicit DetailLog(std::ostream& out) : log_(out) {}

  // Call this first, and then one of the other two.
  void AddSetUp(const SystemUnderTest& system, const SampleLibrary& library,
                const Settings& settings);
  void AddResult(const Plan& plan, const TestResult& result);
  void AddInvalidConfig(std::string_view message);

 private:
  RecordWriter log_;
};

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_DETAIL_LOG_H_
