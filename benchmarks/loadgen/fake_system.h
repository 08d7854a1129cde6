// A system under test for tests, whose time passes only when it is spent.

#ifndef TENON_BENCHMARKS_LOADGEN_FAKE_SYSTEM_H_
#define TENON_BENCHMARKS_LOADGEN_FAKE_SYSTEM_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "absl/types/span.h"
#include "benchmarks/loadgen/loadgen.h"
#include "gtest/gtest.h"

namespace tenon::loadgen {

inline constexpr Nanos kMillisecond = 1'000'000;

class FakeClock final : public Clock {
 public:
  Nanos Now() override { return now_; }
  void Sleep(Nanos duration) override { now_ += duration; }

 private:
  std::atomic<Nanos> now_ = 123'456'789;
};

// Records every call. By default it completes each sample at once.
struct FakeSystem : SystemUnderTest, SampleLibrary {
  enum class Kind { kLoad, kIssue, kFlush, kUnload };
  struct Call {
    Kind kind;
    std::vector<SampleIndex> indices;
  };

  std::string Name() const override { return name; }
  SampleIndex TotalCount() const override { return total_count; }
  SampleIndex ResidentCount() const override { return resident_count; }
  void Load(absl::Span<const SampleIndex> list) override {
    calls.push_back({Kind::kLoad, {list.begin(), list.end()}});
  }
  void Unload(absl::Span<const SampleIndex> list) override {
    calls.push_back({Kind::kUnload, {list.begin(), list.end()}});
  }
  void Issue(absl::Span<const QuerySample> samples, Responder& to) override {
    calls.push_back({Kind::kIssue});
    for (const QuerySample& sample : samples) {
      calls.back().indices.push_back(sample.index);
      answer(sample, to);
    }
  }
  void Flush() override {
    calls.push_back({Kind::kFlush});
    on_flush();
  }
  void Interrupt() override { on_interrupt(); }

  // Makes each sample take `latency`, blocking the issuing thread.
  void SetLatency(Nanos latency) {
    answer = [this, latency](QuerySample sample, Responder& to) {
      clock.Sleep(latency);
      to.Complete(sample.id, "", 0);
    };
  }

  absl::StatusOr<TestResult> TryTest(const Settings& settings) {
    return RunTest(*this, *this, settings,
                   {.log = log, .stop = &stop, .clock = &clock});
  }
  TestResult Test(const Settings& settings) {
    absl::StatusOr<TestResult> result = TryTest(settings);
    CHECK_OK(result.status());
    return *std::move(result);
  }

  std::vector<std::vector<SampleIndex>> Lists(Kind kind) const {
    std::vector<std::vector<SampleIndex>> lists;
    for (const Call& call : calls) {
      if (call.kind == kind) lists.push_back(call.indices);
    }
    return lists;
  }
  std::vector<SampleIndex> Issued() const {
    std::vector<SampleIndex> all;
    for (const std::vector<SampleIndex>& query : Lists(Kind::kIssue)) {
      all.insert(all.end(), query.begin(), query.end());
    }
    return all;
  }

  std::string name = "fake";
  SampleIndex total_count = 64;
  SampleIndex resident_count = 16;
  std::function<void(QuerySample, Responder&)> answer =
      [](QuerySample sample, Responder& to) { to.Complete(sample.id, "", 0); };
  std::function<void()> on_flush = [] {};
  std::function<void()> on_interrupt = [] {};
  LogSettings log{.directory = ::testing::TempDir(), .trace_samples = false};
  FakeClock clock;
  std::atomic<bool> stop = false;
  std::vector<Call> calls;
};

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_FAKE_SYSTEM_H_
