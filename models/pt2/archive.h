#ifndef TENON_MODELS_PT2_ARCHIVE_H_
#define TENON_MODELS_PT2_ARCHIVE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "common/json.h"
#include "common/mapped_file.h"

namespace tenon::models::pt2 {

// An uncompressed ZIP file whose members are read in place. They are named
// without the top-level folder.
class Archive {
 public:
  // Bytes that lie inside the file.
  struct Member {
    int64_t offset = 0;
    std::string_view contents;
  };

  static absl::StatusOr<Archive> Open(const std::string& path);

  const std::string& path() const { return path_; }
  bool Has(std::string_view name) const { return members_.contains(name); }

  // Both fail with InvalidArgument, naming the member.
  absl::StatusOr<Member> Find(std::string_view name) const;
  absl::StatusOr<Json> ReadJson(std::string_view name) const;

 private:
  Archive(std::string path, MappedFile file)
      : path_(std::move(path)), file_(std::move(file)) {}

  std::string path_;
  MappedFile file_;
  absl::flat_hash_map<std::string, absl::StatusOr<Member>> members_;
};

}  // namespace tenon::models::pt2

#endif  // TENON_MODELS_PT2_ARCHIVE_H_
