#include "models/hub_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <optional>
#include <random>
#include <string>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "common/status.h"
#include "models/hub_name.h"

namespace tenon::models {
namespace {

namespace fs = std::filesystem;

bool IsFile(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

absl::Status MakeParents(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  return absl::ErrnoToStatus(
      error.value(),
      absl::StrCat("cannot create ", path.parent_path().string(),
                   " (HF_HOME chooses another folder for downloads)"));
}

absl::Status Rename(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  return absl::ErrnoToStatus(error.value(), to.string());
}

// `create` makes a file at another path, and sets errno if it returns false.
absl::Status Replace(const fs::path& path,
                     absl::FunctionRef<bool(const fs::path&)> create) {
  TENON_RETURN_IF_ERROR(MakeParents(path));
  const fs::path draft =
      absl::StrCat(path.string(), ".", std::random_device()(), ".tmp");
  absl::Status status = create(draft)
                            ? Rename(draft, path)
                            : absl::ErrnoToStatus(errno, path.string());
  if (!status.ok()) unlink(draft.c_str());
  return status;
}

absl::Status WriteFile(const fs::path& path, const std::string& text) {
  return Replace(path, [&](const fs::path& draft) {
    return (std::ofstream(draft) << text << std::flush).good();
  });
}

// Runs `work` under the flock that Python's filelock package takes.
absl::Status WithLock(const fs::path& path, const std::string& label,
                      absl::FunctionRef<absl::Status()> work) {
  TENON_RETURN_IF_ERROR(MakeParents(path));
  while (true) {
    const int fd = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0664);
    if (fd < 0) return absl::ErrnoToStatus(errno, path.string());
    const absl::Cleanup unlocker = [fd] { close(fd); };
    if (flock(fd, LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK)
        return absl::ErrnoToStatus(errno, path.string());
      std::cerr << "Waiting for another download of " << label << '\n';
      if (TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) != 0) {
        return absl::ErrnoToStatus(errno, path.string());
      }
    }
    // If the last holder deleted the file, this lock excludes nobody.
    struct stat info{};
    if (fstat(fd, &info) != 0 || info.st_nlink > 0) return work();
  }
}

}  // namespace

HubCache::HubCache(const fs::path& root, const HubName& name)
    : folder_(root /
              absl::StrCat("models--", name.organization, "--", name.name)),
      locks_(root / ".locks" / folder_.filename()),
      revision_(name.revision) {}

std::optional<std::string> HubCache::ReadRevision() const {
  if (IsCommitHash(revision_)) return revision_;
  std::string commit;
  std::ifstream(folder_ / "refs" / revision_) >> commit;
  if (!IsCommitHash(commit)) return std::nullopt;
  return commit;
}

absl::Status HubCache::WriteRevision(const std::string& commit) const {
  if (ReadRevision() == commit) return absl::OkStatus();
  return WriteFile(folder_ / "refs" / revision_, commit);
}

fs::path HubCache::Snapshot(const std::string& commit) const {
  return folder_ / "snapshots" / commit;
}

bool HubCache::Has(const std::string& commit, const std::string& file) const {
  return IsFile(Snapshot(commit) / file);
}

bool HubCache::IsKnownAbsent(const std::string& commit,
                             const std::string& file) const {
  return IsFile(folder_ / ".no_exist" / commit / file);
}

absl::Status HubCache::MarkAbsent(const std::string& commit,
                                  const std::string& file) const {
  return WriteFile(folder_ / ".no_exist" / commit / file, "");
}

absl::Status HubCache::Add(const std::string& commit, const std::string& file,
                           const std::string& etag, Download download) const {
  const fs::path blob = folder_ / "blobs" / etag;
  TENON_RETURN_IF_ERROR(WithLock(locks_ / (etag + ".lock"), file, [&] {
    if (IsFile(blob)) return absl::OkStatus();
    const fs::path partial = blob.string() + ".incomplete";
    TENON_RETURN_IF_ERROR(MakeParents(partial));
    TENON_RETURN_IF_ERROR(download(partial));
    return Rename(partial, blob);
  }));

  const fs::path link = Snapshot(commit) / file;
  const fs::path target = blob.lexically_relative(link.parent_path());
  return Replace(link, [&](const fs::path& draft) {
    return symlink(target.c_str(), draft.c_str()) == 0;
  });
}

}  // namespace tenon::models
