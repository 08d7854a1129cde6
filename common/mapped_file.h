#ifndef TENON_COMMON_MAPPED_FILE_H_
#define TENON_COMMON_MAPPED_FILE_H_

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"

namespace tenon {

// A regular file mapped read-only. The file must not shrink while it is mapped.
class MappedFile {
 public:
  // An error names the path and the cause; it is NotFound for a missing file.
  static absl::StatusOr<MappedFile> Open(const std::string& path);

  MappedFile(MappedFile&& other) noexcept
      : contents_(std::exchange(other.contents_, {})) {}
  MappedFile& operator=(MappedFile&& other) noexcept {
    std::swap(contents_, other.contents_);
    return *this;
  }
  ~MappedFile();

  std::string_view contents() const { return contents_; }

  // Takes `range`, a part of contents(), out of the process's resident memory.
  // It stays readable.
  void Evict(std::string_view range) const;

 private:
  explicit MappedFile(std::string_view contents) : contents_(contents) {}

  std::string_view contents_;
};

}  // namespace tenon

#endif  // TENON_COMMON_MAPPED_FILE_H_
