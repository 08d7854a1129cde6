#ifndef TENON_BENCHMARKS_BENCH_PROGRESS_H_
#define TENON_BENCHMARKS_BENCH_PROGRESS_H_

#include <condition_variable>
#include <mutex>
#include <string_view>
#include <thread>

#include "benchmarks/bench/remote_system.h"

namespace tenon::bench {

// Shows a system's totals on standard error for as long as it lives: on one
// line of a terminal, or else on a new line every few seconds.
class Progress {
 public:
  // `system` must outlive this object.
  explicit Progress(const RemoteSystem& system);
  ~Progress();

  // Prints a line that stays.
  void Print(std::string_view line);

 private:
  void Loop(const RemoteSystem& system);

  // Empty unless standard error is a terminal.
  const std::string_view erase_line_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool done_ = false;
  std::thread thread_;
};

}  // namespace tenon::bench

#endif  // TENON_BENCHMARKS_BENCH_PROGRESS_H_
