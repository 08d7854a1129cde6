#ifndef TENON_BENCHMARKS_LOADGEN_RECORDER_H_
#define TENON_BENCHMARKS_LOADGEN_RECORDER_H_

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "benchmarks/loadgen/clock.h"
#include "benchmarks/loadgen/plan.h"
#include "benchmarks/loadgen/run.h"
#include "benchmarks/loadgen/system_under_test.h"

namespace tenon::loadgen {

// Times the samples of a test's runs, one run after another. Thread-safe.
class Recorder final : public Responder {
 public:
  // `clock` must outlive this object.
  explicit Recorder(Clock& clock) : clock_(clock) {}

  // Returns the clock's time, from which the run's records count.
  Nanos BeginRun(const Plan& plan, double keep_response_probability);
  // No sample may be pending.
  Run EndRun();

  // Records a query that is about to be issued, and appends its samples to
  // `batch`. The times are the clock's.
  void AddQuery(absl::Span<const SampleIndex> indices, Nanos scheduled,
                Nanos issued, std::vector<QuerySample>& batch);
  int64_t NumPending() const;
  // Blocks until no sample is pending. False if `timeout` passes first.
  bool WaitUntilIdle(Nanos timeout);

  void LogError(std::string message);
  ErrorList errors() const;

  void FirstToken(SampleId id, std::string_view data) override;
  void Complete(SampleId id, std::string_view data,
                int32_t num_tokens) override;
  void Fail(SampleId id, std::string_view reason) override;
  void Cancel(SampleId id) override;

 private:
  // These need the lock. The first two log an error and return null unless the
  // sample is pending.
  SampleRecord* FindPending(SampleId id);
  SampleRecord* End(SampleId id, Outcome outcome, Nanos now);
  void AddError(std::string message);

  Clock& clock_;
  // Not absl::Mutex: ThreadSanitizer cannot see into the prebuilt library.
  mutable std::mutex mutex_;
  std::condition_variable idle_;
  Run run_{};
  int64_t num_pending_ = 0;
  std::mt19937_64 random_;
  std::bernoulli_distribution keeps_response_;
  ErrorList errors_;
};

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_RECORDER_H_
