// What a test is asked to do. Names and defaults follow MLPerf LoadGen.

#ifndef TENON_BENCHMARKS_LOADGEN_SETTINGS_H_
#define TENON_BENCHMARKS_LOADGEN_SETTINGS_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/time/time.h"

namespace tenon::loadgen {

enum class Scenario {
  kSingleStream,  // One sample; the next when it ends.
  kMultiStream,   // Several samples; the next query when all have ended.
  kServer,        // One sample for each Poisson arrival, never waiting.
  kOffline,       // All samples in one query.
};

// The values are those of `mode` in user.conf.
enum class Mode {
  kSubmissionRun = 0,  // Accuracy, then performance.
  kAccuracyOnly = 1,
  kPerformanceOnly = 2,
  kFindPeakPerformance = 3,  // Server only.
};

inline constexpr std::array<std::string_view, 4> kScenarioNames = {
    "SingleStream", "MultiStream", "Server", "Offline"};

constexpr std::string_view NameOf(Scenario scenario) {
  return kScenarioNames[static_cast<int>(scenario)];
}

constexpr std::string_view NameOf(Mode mode) {
  constexpr std::array<std::string_view, 4> kNames = {
      "SubmissionRun", "AccuracyOnly", "PerformanceOnly",
      "FindPeakPerformance"};
  return kNames[static_cast<int>(mode)];
}

constexpr bool IsStream(Scenario scenario) {
  return scenario == Scenario::kSingleStream ||
         scenario == Scenario::kMultiStream;
}

struct Settings {
  Scenario scenario = Scenario::kSingleStream;
  Mode mode = Mode::kPerformanceOnly;

  // Samples per second: the arrival rate in Server, where a peak search starts
  // from it, and the expected rate in Offline.
  double target_qps = 1;
  // The bound in Server (100 ms). In the stream scenarios an expectation (1 ms
  // and 8 ms) that only sizes the accuracy log's sample.
  std::optional<absl::Duration> target_latency;
  // As a fraction: 0.9 in SingleStream, otherwise 0.99.
  std::optional<double> target_latency_percentile;
  int64_t samples_per_query = 8;  // MultiStream only.

  // Measures the time to the first token and the time per later token. In
  // Server, their bounds replace `target_latency`.
  bool use_token_latencies = false;
  absl::Duration ttft_latency = absl::Milliseconds(100);
  absl::Duration tpot_latency = absl::Milliseconds(100);

  // A maximum of zero is no limit.
  absl::Duration min_duration = absl::Seconds(10);
  absl::Duration max_duration;
  int64_t min_query_count = 100;
  int64_t max_query_count = 0;
  int64_t max_async_queries = 0;  // Server only.

  // Server only: sends all overdue queries in one call.
  bool coalesce_queries = false;
  // Server only: replaces the Poisson schedule of a performance run. Sample i
  // is due at replay_arrivals[i] / target_qps seconds.
  std::vector<double> replay_arrivals;

  // A peak search multiplies the rate by 1 + step until it fails, and then
  // bisects to this many decimals.
  double peak_step = 1;
  int peak_decimals = 1;

  uint64_t qsl_rng_seed = 0;           // Shuffles the library into sets.
  uint64_t sample_index_rng_seed = 0;  // Picks samples from a set.
  uint64_t schedule_rng_seed = 0;

  // The share of a performance run's responses that the accuracy log keeps,
  // or, taking precedence, about how many.
  double accuracy_log_probability = 0;
  int64_t accuracy_log_sampling_target = 0;
  uint64_t accuracy_log_rng_seed = 0;

  // Picks whole permutations of the set, instead of with replacement.
  bool sample_concatenate_permutation = false;
  // Sends each sample of the set once.
  bool performance_issue_unique = false;
  // Sends only the sample at this position of the set.
  bool performance_issue_same = false;
  int64_t performance_issue_same_index = 0;

  // Unless zero, these replace the library's resident and total counts.
  int64_t performance_sample_count_override = 0;
  int64_t accuracy_sample_count_override = 0;
};

// The two settings whose defaults depend on the scenario.
inline absl::Duration TargetLatency(const Settings& settings) {
  if (settings.target_latency) return *settings.target_latency;
  if (!IsStream(settings.scenario)) return absl::Milliseconds(100);
  return absl::Milliseconds(settings.scenario == Scenario::kMultiStream ? 8
                                                                        : 1);
}
inline double TargetPercentile(const Settings& settings) {
  return settings.target_latency_percentile.value_or(
      settings.scenario == Scenario::kSingleStream ? 0.9 : 0.99);
}

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_SETTINGS_H_
