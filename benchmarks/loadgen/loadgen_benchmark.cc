// What the load generator itself can do, with a system that does nothing.

#include <malloc.h>
#include <unistd.h>

#include <cstddef>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "benchmark/benchmark.h"
#include "benchmarks/loadgen/loadgen.h"

namespace tenon::loadgen {
namespace {

size_t HeapBytes() {
  const struct mallinfo info = mallinfo();
  return static_cast<size_t>(info.uordblks) + info.hblkhd;
}

class NullSystem : public SystemUnderTest, public SampleLibrary {
 public:
  std::string Name() const override { return "null"; }
  SampleIndex TotalCount() const override { return 1024; }
  SampleIndex ResidentCount() const override { return 1024; }
  void Load(absl::Span<const SampleIndex>) override { before_ = HeapBytes(); }
  void Unload(absl::Span<const SampleIndex>) override { after_ = HeapBytes(); }
  void Issue(absl::Span<const QuerySample> samples,
             Responder& responder) override {
    for (const QuerySample& sample : samples) {
      responder.Complete(sample.id, "", 0);
    }
  }

  double HeapGrowth() const { return static_cast<double>(after_) - before_; }

 private:
  size_t before_ = 0;
  size_t after_ = 0;
};

// The argument is the rate. The time is the 99th percentile of how late the
// queries were issued.
void ServerIssueDelay(benchmark::State& state) {
  const std::filesystem::path logs = std::filesystem::temp_directory_path() /
                                     absl::StrCat("tenon-loadgen-", getpid());
  for ([[maybe_unused]] auto iteration : state) {
    NullSystem system;
    const absl::StatusOr<TestResult> result =
        RunTest(system, system,
                {.scenario = Scenario::kServer,
                 .target_qps = static_cast<double>(state.range(0)),
                 .min_duration = absl::Seconds(3)},
                {.log = {.directory = logs, .trace_samples = false}});
    if (!result.ok()) {
      state.SkipWithError(result.status().ToString());
      break;
    }
    const auto& [run, report] = *result->Reported();
    std::vector<Nanos> delays;
    delays.reserve(run.samples.size());
    for (const SampleRecord& sample : run.samples) {
      delays.push_back(sample.issued - sample.scheduled);
    }
    const Distribution delay(std::move(delays));
    state.SetIterationTime(ToSeconds(delay.Percentile(0.99)));
    state.counters["queries_per_second"] = report.samples_per_second;
    state.counters["percent_within_1ms"] =
        100 - 100.0 * delay.CountOver(1'000'000) / delay.size();
    state.counters["bytes_per_query"] = system.HeapGrowth() / delay.size();
  }
  std::filesystem::remove_all(logs);
}
BENCHMARK(ServerIssueDelay)
    ->Arg(100'000)
    ->Arg(1'000'000)
    ->Iterations(1)
    ->UseManualTime()
    ->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace tenon::loadgen
