#include "benchmarks/bench/progress.h"

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <mutex>
#include <string_view>

#include "absl/strings/str_format.h"
#include "benchmarks/loadgen/clock.h"

namespace tenon::bench {

Progress::Progress(const RemoteSystem& system)
    : erase_line_(isatty(STDERR_FILENO) ? "\r\x1b[K" : ""),
      thread_([this, &system] { Loop(system); }) {}

Progress::~Progress() {
  {
    const std::lock_guard lock(mutex_);
    done_ = true;
  }
  wake_.notify_one();
  thread_.join();
  absl::FPrintF(stderr, "%s", erase_line_);
}

void Progress::Print(std::string_view line) {
  const std::lock_guard lock(mutex_);
  absl::FPrintF(stderr, "%s%s\n", erase_line_, line);
}

void Progress::Loop(const RemoteSystem& system) {
  const bool terminal = !erase_line_.empty();
  const std::chrono::milliseconds interval(terminal ? 250 : 5000);
  loadgen::Clock clock;
  const loadgen::Nanos start = clock.Now();
  std::unique_lock lock(mutex_);
  while (!wake_.wait_for(lock, interval, [this] { return done_; })) {
    const double seconds = loadgen::ToSeconds(clock.Now() - start);
    const Totals totals = system.totals();
    absl::FPrintF(stderr,
                  "%s%.0f s: %d completed, %d open, %d failed, %.0f tokens/s%s",
                  erase_line_, seconds, totals.completed,
                  totals.issued - totals.completed - totals.failed,
                  totals.failed, totals.tokens / seconds, terminal ? "" : "\n");
  }
}

}  // namespace tenon::bench
