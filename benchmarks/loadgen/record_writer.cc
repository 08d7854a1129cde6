#include "benchmarks/loadgen/record_writer.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cmath>
#include <cstdint>
#include <filesystem>
#include <source_location>
#include <string_view>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "nlohmann/json.hpp"

namespace tenon::loadgen {

RecordWriter::Value::Value(std::string_view text)
    : json(nlohmann::json(text).dump(
          -1, ' ', false, nlohmann::json::error_handler_t::replace)) {}

RecordWriter::Value::Value(double number)
    : json(std::isfinite(number) ? absl::StrFormat("%.12g", number) : "null") {}

RecordWriter::Value::Value(const std::vector<int32_t>& numbers)
    : json(absl::StrCat("[", absl::StrJoin(numbers, ","), "]")) {}

void RecordWriter::Add(std::string_view key, const Value& value, Level level,
                       std::source_location where) {
  out_ << absl::StreamFormat(
      R"(:::MLLOG {"key": "%s", "value": %s, "time_ms": %.6f, )"
      R"("namespace": "mlperf::logging", "event_type": "POINT_IN_TIME", )"
      R"("metadata": {"is_error": %v, "is_warning": %v, "file": "%s", )"
      R"("line_no": %d, "pid": %d, "tid": %d}})"
      "\n",
      key, value.json, (Clock().Now() - start_) / 1e6, level == Level::kError,
      level == Level::kWarning,
      std::filesystem::path(where.file_name()).filename().string(),
      where.line(), getpid(), syscall(SYS_gettid));
}

}  // namespace tenon::loadgen
