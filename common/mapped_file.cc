#include "common/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <string>
#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "common/status.h"

namespace tenon {

absl::StatusOr<MappedFile> MappedFile::Open(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for its writer.
  const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return absl::ErrnoToStatus(errno, path);
  const absl::Cleanup closer = [fd] { close(fd); };

  struct stat info{};
  if (fstat(fd, &info) != 0) return absl::ErrnoToStatus(errno, path);
  if (!S_ISREG(info.st_mode)) {
    return InvalidArgument(path, " is not a regular file");
  }
  const size_t size = info.st_size;
  if (size == 0) return MappedFile("");
  const void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0);
  if (data == MAP_FAILED) return absl::ErrnoToStatus(errno, path);
  return MappedFile({static_cast<const char*>(data), size});
}

MappedFile::~MappedFile() {
  if (contents_.empty()) return;
  munmap(const_cast<char*>(contents_.data()), contents_.size());
}

void MappedFile::Evict(std::string_view range) const {
  const size_t past_page = (range.data() - contents_.data()) % getpagesize();
  madvise(const_cast<char*>(range.data() - past_page), past_page + range.size(),
          MADV_DONTNEED);
}

}  // namespace tenon
