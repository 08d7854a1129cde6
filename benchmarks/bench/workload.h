#ifndef TENON_BENCHMARKS_BENCH_WORKLOAD_H_
#define TENON_BENCHMARKS_BENCH_WORKLOAD_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "benchmarks/bench/options.h"
#include "benchmarks/bench/prompt.h"
#include "benchmarks/bench/trace.h"
#include "benchmarks/loadgen/system_under_test.h"

namespace tenon::bench {

// The requests that a benchmark picks from: the prompts of a dataset, or random
// tokens with lengths from ranges or from a trace. Immutable once made.
class Workload final : public loadgen::SampleLibrary {
 public:
  // Reads the file that `options` name, if any. Errors name the flag, or the
  // file and its line.
  static absl::StatusOr<Workload> Create(const Options& options);

  // The index decides the lengths. Random tokens depend on the id, so that a
  // sample that is picked again still misses the server's prefix cache.
  Prompt MakePrompt(loadgen::QuerySample sample) const;

  // Random prompts need "ignore_eos", or their answers would end anywhere.
  bool is_random() const { return dataset_.empty(); }
  uint64_t prompt_seed() const { return prompt_seed_; }
  // Of a random workload. Only those of a trace have arrivals.
  const std::vector<TraceRow>& rows() const { return rows_; }

  // Tells apart workloads whose results should not be compared.
  std::string Name() const override { return name_; }
  loadgen::SampleIndex TotalCount() const override {
    return rows_.size() + dataset_.size();
  }
  loadgen::SampleIndex ResidentCount() const override { return TotalCount(); }
  void Load(absl::Span<const loadgen::SampleIndex>) override {}
  void Unload(absl::Span<const loadgen::SampleIndex>) override {}

 private:
  Workload() = default;

  // A JSON list of `length` random tokens, different for each `id`.
  std::string RandomTokens(int64_t length, int64_t id) const;

  std::string name_;
  std::vector<Prompt> dataset_;
  std::vector<TraceRow> rows_;
  // The inputs in a request for embeddings. Zero for completions.
  int64_t batch_size_ = 0;
  int64_t prefix_length_ = 0;
  int64_t vocab_size_ = 0;
  uint64_t prompt_seed_ = 0;
};

}  // namespace tenon::bench

#endif  // TENON_BENCHMARKS_BENCH_WORKLOAD_H_
