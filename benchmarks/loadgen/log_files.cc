#include "benchmarks/loadgen/log_files.h"

#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace tenon::loadgen {

absl::StatusOr<LogFiles> LogFiles::Open(const LogSettings& settings) {
  std::error_code error;
  std::filesystem::create_directories(settings.directory, error);
  if (error) {
    return absl::ErrnoToStatus(error.value(),
                               "cannot create " + settings.directory);
  }
  std::string stem = absl::StrCat(settings.directory, "/", settings.prefix);
  if (settings.prefix_with_datetime) {
    stem += absl::FormatTime("%FT%TZ_", absl::Now(), absl::UTCTimeZone());
  }
  constexpr std::pair<const char*, const char*> kKinds[] = {
      {"summary", ".txt"},
      {"detail", ".txt"},
      {"accuracy", ".json"},
      {"trace", ".json"}};
  LogFiles files;
  for (size_t i = 0; i < files.streams_.size(); ++i) {
    const auto& [kind, extension] = kKinds[i];
    files.paths_[i] = absl::StrCat(stem, kind, settings.suffix, extension);
    files.streams_[i].open(files.paths_[i]);
    if (!files.streams_[i]) {
      return absl::ErrnoToStatus(errno, "cannot write " + files.paths_[i]);
    }
  }
  return files;
}

absl::Status LogFiles::Close() {
  for (size_t i = 0; i < streams_.size(); ++i) {
    streams_[i].close();
    if (!streams_[i]) {
      return absl::DataLossError(
          absl::StrCat("cannot write ", paths_[i], "; is the disk full?"));
    }
  }
  return absl::OkStatus();
}

}  // namespace tenon::loadgen
