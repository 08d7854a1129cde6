#include "kernels/host/resources.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/byte_size.h"

namespace tenon::kernels {
namespace {

// What follows `key` on the first line that starts with it; empty if none does.
std::string ReadField(const std::string& path, std::string_view key = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::string_view rest = line;
    if (absl::ConsumePrefix(&rest, key)) return std::string(rest);
  }
  return "";
}

// Nothing if it is missing, or is a cgroup's "max" or -1 for "no limit".
std::optional<int64_t> ReadNumber(const std::string& path,
                                  std::string_view key = "") {
  int64_t number = 0;
  if (std::istringstream(ReadField(path, key)) >> number && number >= 0) {
    return number;
  }
  return std::nullopt;
}

// The folders of the process's version 2 cgroup and of its ancestors.
std::vector<std::string> CgroupFolders(const std::string& root) {
  const std::string mount = root + "/sys/fs/cgroup";
  std::vector<std::string> folders = {mount};
  std::string path = ReadField(root + "/proc/self/cgroup", "0::");
  for (; path.starts_with('/') && path.size() > 1;
       path.resize(path.rfind('/'))) {
    folders.push_back(mount + path);
  }
  return folders;
}

}  // namespace

int64_t AvailableMemoryBytes(const std::string& root) {
  int64_t available =
      ReadNumber(root + "/proc/meminfo", "MemAvailable:")
          .value_or(sysconf(_SC_AVPHYS_PAGES) * (getpagesize() / kKiB)) *
      kKiB;
  // A cgroup's usage counts only anonymous memory: file pages give way.
  const auto apply = [&](const std::string& folder, std::string_view limit_file,
                         std::string_view usage_key) {
    const auto limit = ReadNumber(absl::StrCat(folder, "/", limit_file));
    if (!limit.has_value()) return;
    const auto used = ReadNumber(folder + "/memory.stat", usage_key);
    available = std::min(available, *limit - used.value_or(0));
  };
  for (const std::string& folder : CgroupFolders(root)) {
    apply(folder, "memory.max", "anon ");
  }
  apply(root + "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss ");
  return std::max<int64_t>(available, 0);
}

int AvailableCores(const std::string& root) {
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  sched_getaffinity(0, sizeof(allowed), &allowed);
  std::set<int64_t> first_siblings;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    const std::string siblings =
        absl::StrCat(root, "/sys/devices/system/cpu/cpu", cpu,
                     "/topology/thread_siblings_list");
    first_siblings.insert(ReadNumber(siblings).value_or(cpu));
  }

  int64_t cores = first_siblings.size();
  const auto apply = [&](int64_t quota, int64_t period) {
    if (quota > 0 && period > 0) cores = std::min(cores, quota / period);
  };
  for (const std::string& folder : CgroupFolders(root)) {
    int64_t quota = 0;
    int64_t period = 0;
    std::istringstream(ReadField(folder + "/cpu.max")) >> quota >> period;
    apply(quota, period);
  }
  const std::string version1 = root + "/sys/fs/cgroup/cpu/cpu.cfs_";
  apply(ReadNumber(version1 + "quota_us").value_or(0),
        ReadNumber(version1 + "period_us").value_or(0));
  return std::max<int64_t>(cores, 1);
}

std::string ProcessorName(const std::string& root) {
  const std::string name = ReadField(root + "/proc/cpuinfo", "model name\t:");
  return name.empty() ? "CPU" : std::string(absl::StripAsciiWhitespace(name));
}

}  // namespace tenon::kernels
