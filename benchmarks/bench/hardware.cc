#include "benchmarks/bench/hardware.h"

#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace tenon::bench {
namespace {

// The value of the first line "key: value" of a file in /proc.
std::string ReadField(const std::string& path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    line.erase(0, line.find(':') + 1);
    absl::StripAsciiWhitespace(&line);
    return line;
  }
  return "";
}

}  // namespace

Hardware DetectHardware() {
  Hardware hardware{
      .cpu = ReadField("/proc/cpuinfo", "model name"),
      .memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
  if (cpu_set_t cores; sched_getaffinity(0, sizeof(cores), &cores) == 0) {
    hardware.cores = CPU_COUNT(&cores);
  }
  if (utsname os{}; uname(&os) == 0) {
    hardware.os = absl::StrCat(os.sysname, " ", os.release, " ", os.machine);
  }
  std::error_code no_driver;
  for (const auto& gpu : std::filesystem::directory_iterator(
           "/proc/driver/nvidia/gpus", no_driver)) {
    hardware.gpus.push_back(ReadField(gpu.path() / "information", "Model"));
  }
  return hardware;
}

}  // namespace tenon::bench
