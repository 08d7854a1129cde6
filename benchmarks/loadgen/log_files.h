#ifndef TENON_BENCHMARKS_LOADGEN_LOG_FILES_H_
#define TENON_BENCHMARKS_LOADGEN_LOG_FILES_H_

#include <array>
#include <fstream>
#include <ostream>
#include <string>

#include "absl/status/statusor.h"

namespace tenon::loadgen {

// Files are named <directory>/<prefix>[<datetime>_]<kind><suffix>.<extension>.
struct LogSettings {
  std::string directory = ".";
  std::string prefix = "mlperf_log_";
  std::string suffix;
  bool prefix_with_datetime = false;
  // Whether the trace file gets events, some 250 bytes for each sample.
  bool trace_samples = true;
};

// MLPerf's four log files, open for writing.
class LogFiles {
 public:
  // Creates the directory if needed. Errors name the path and the cause.
  static absl::StatusOr<LogFiles> Open(const LogSettings& settings);

  std::ostream& summary() { return streams_[0]; }
  std::ostream& detail() { return streams_[1]; }
  std::ostream& accuracy() { return streams_[2]; }
  std::ostream& trace() { return streams_[3]; }

  // Fails if anything could not be written.
  absl::Status Close();

 private:
  std::array<std::string, 4> paths_;
  std::array<std::ofstream, 4> streams_;
};

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_LOG_FILES_H_
