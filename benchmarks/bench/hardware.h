#ifndef TENON_BENCHMARKS_BENCH_HARDWARE_H_
#define TENON_BENCHMARKS_BENCH_HARDWARE_H_

#include <cstdint>
#include <string>
#include <vector>

namespace tenon::bench {

// What cannot be read stays empty.
struct Hardware {
  std::string cpu;
  int cores = 0;  // Those that this process may use.
  int64_t memory_bytes = 0;
  std::vector<std::string> gpus;
  std::string os;
};

// Of the machine that this process runs on.
Hardware DetectHardware();

}  // namespace tenon::bench

#endif  // TENON_BENCHMARKS_BENCH_HARDWARE_H_
