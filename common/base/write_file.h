#ifndef TENON_COMMON_BASE_WRITE_FILE_H_
#define TENON_COMMON_BASE_WRITE_FILE_H_

#include <cerrno>
#include <fstream>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace tenon {

inline absl::Status WriteFile(const std::string& path, std::string_view text) {
  std::ofstream file(path);
  file << text;
  file.close();
  if (!file) return absl::ErrnoToStatus(errno, "cannot write " + path);
  return absl::OkStatus();
}

}  // namespace tenon

#endif  // TENON_COMMON_BASE_WRITE_FILE_H_
