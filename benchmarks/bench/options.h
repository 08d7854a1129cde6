#ifndef TENON_BENCHMARKS_BENCH_OPTIONS_H_
#define TENON_BENCHMARKS_BENCH_OPTIONS_H_

#include <cstdint>
#include <optional>
#include <string>

namespace tenon::bench {

// The flags of `tenon bench`, as typed; its help text describes each. Where one
// is absent, user.conf or a default decides.
struct Options {
  std::string url;
  std::string model;
  std::string api_key;
  std::string extra_body;
  double timeout_seconds = 600;

  std::string scenario;
  std::string mode;
  bool find_peak = false;
  int peak_decimals = 1;
  std::optional<double> qps;
  std::optional<int64_t> concurrency;
  std::optional<double> ttft_ms;
  std::optional<double> tpot_ms;
  std::optional<double> latency_ms;
  std::optional<double> percentile;
  std::optional<double> min_duration_seconds;
  std::optional<double> max_duration_seconds;
  std::optional<int64_t> min_queries;
  int64_t warmup = 1;
  std::optional<uint64_t> seed;
  std::string user_conf;

  bool embeddings = false;
  int64_t batch_size = 1;
  std::string input_len = "128";
  std::string output_len = "128";
  int64_t prefix_len = 0;
  int64_t vocab_size = 30000;
  std::optional<uint64_t> prompt_seed;
  std::string dataset;
  std::string trace;
  std::optional<double> speed;

  std::string output_dir;
  std::string label;
  std::string hardware;
  std::optional<double> ceiling;
};

}  // namespace tenon::bench

#endif  // TENON_BENCHMARKS_BENCH_OPTIONS_H_
