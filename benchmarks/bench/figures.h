#ifndef TENON_BENCHMARKS_BENCH_FIGURES_H_
#define TENON_BENCHMARKS_BENCH_FIGURES_H_

#include <cstdint>
#include <map>
#include <string>

#include "benchmarks/bench/remote_system.h"
#include "benchmarks/loadgen/distribution.h"
#include "benchmarks/loadgen/test_result.h"

namespace tenon::bench {

// A run as users of a language model see it. Tokens and times cover only the
// requests that completed.
struct Figures {
  double PerSecond(int64_t count) const {
    return seconds > 0 ? count / seconds : 0;
  }

  int64_t completed = 0;
  int64_t failed = 0;
  int64_t cancelled = 0;
  int64_t input_tokens = 0;
  int64_t cached_tokens = 0;
  int64_t output_tokens = 0;
  // From the start of the run to the end of its last answer.
  double seconds = 0;

  // From when a request was due. In Offline all are due at once, so these run
  // from when it was sent.
  loadgen::Distribution ttft;
  loadgen::Distribution end_to_end;
  loadgen::Distribution tpot;
  // From due to sent.
  loadgen::Distribution send_delay;

  // How many requests failed with each message.
  std::map<std::string, int64_t> errors;
};

Figures ComputeFigures(const loadgen::Run& run, const RemoteSystem& system);

}  // namespace tenon::bench

#endif  // TENON_BENCHMARKS_BENCH_FIGURES_H_
