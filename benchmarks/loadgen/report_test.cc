// The figures and the verdict of a performance run.

#include <cstdint>
#include <vector>

#include "benchmarks/loadgen/fake_system.h"
#include "gmock/gmock.h"

namespace tenon::loadgen {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using enum Scenario;

// Arrivals are so far apart that no query waits for another.
Settings Counted(Scenario scenario, int64_t count) {
  Settings settings{.scenario = scenario,
                    .min_duration = absl::ZeroDuration(),
                    .min_query_count = count};
  for (int i = 0; scenario == kServer && i < count; ++i) {
    settings.replay_arrivals.push_back(i);
  }
  return settings;
}

struct TimedSystem : FakeSystem {
  // `latency` maps a sample's id to its time.
  template <typename Latency>
  explicit TimedSystem(Latency latency) {
    total_count = resident_count = 1000;
    answer = [this, latency](QuerySample sample, Responder& to) {
      clock.Sleep(latency(sample.id));
      to.Complete(sample.id, "", 0);
    };
  }
  Report Measure(const Settings& settings) {
    return Test(settings).Reported()->report;
  }
};

struct TokenSystem : TimedSystem {
  TokenSystem(Nanos ttft, Nanos rest, int32_t num_tokens)
      : TimedSystem([](SampleId) { return 0; }) {
    answer = [=, this](QuerySample sample, Responder& to) {
      clock.Sleep(ttft);
      to.FirstToken(sample.id, "");
      clock.Sleep(rest);
      to.Complete(sample.id, "", num_tokens);
    };
  }
};

TEST(ReportTest, SingleStreamEstimatesWithThe168thLargestOf2001) {
  TimedSystem system([](SampleId id) { return 1 + id * 1000 % 2001; });
  const Report report = system.Measure(Counted(kSingleStream, 2001));
  EXPECT_EQ(report.latency.Percentile(0.9), 1801);
  EXPECT_EQ(report.latency_test.estimate, 2001 - 167);
  EXPECT_TRUE(report.IsValid());
  EXPECT_TRUE(system.Measure(Counted(kSingleStream, 64)).IsValid());
  EXPECT_FALSE(system.Measure(Counted(kSingleStream, 63)).early_stopping_met);
}

TEST(ReportTest, MultiStreamTimesWholeQueries) {
  TimedSystem system([](SampleId) { return 10; });
  const Report report = system.Measure(Counted(kMultiStream, 662));
  EXPECT_EQ(report.query_latency.Min(), 80);
  EXPECT_EQ(report.latency_test.estimate, 80);
  EXPECT_TRUE(report.IsValid());
  EXPECT_FALSE(system.Measure(Counted(kMultiStream, 661)).IsValid());
}

TEST(ReportTest, OfflineDividesByTheLongestLatency) {
  TimedSystem system([](SampleId) { return 10 * kMillisecond; });
  Settings settings = Counted(kOffline, 200);
  settings.min_duration = absl::Seconds(2);
  const Report report = system.Measure(settings);
  EXPECT_DOUBLE_EQ(report.samples_per_second, 100);
  EXPECT_TRUE(report.IsValid());
  settings.min_duration += absl::Nanoseconds(1);
  EXPECT_FALSE(system.Measure(settings).IsValid());
}

TEST(ReportTest, ServerNeedsTheBoundAndEarlyStopping) {
  const auto measure = [](int64_t count, int64_t num_over) {
    TimedSystem system(
        [=](SampleId id) { return 100 * kMillisecond + (id < num_over); });
    return system.Measure(Counted(kServer, count));
  };
  EXPECT_TRUE(measure(459, 0).IsValid());
  EXPECT_FALSE(measure(458, 0).IsValid());
  EXPECT_TRUE(measure(838, 2).IsValid());
  EXPECT_FALSE(measure(837, 2).early_stopping_met);
  EXPECT_TRUE(measure(1000, 9).constraints_met);
  EXPECT_FALSE(measure(1000, 10).constraints_met);
  EXPECT_EQ(measure(1000, 10).num_over_bound, 10);
  EXPECT_DOUBLE_EQ(measure(11, 0).samples_per_second, 10 / 10.1);
  EXPECT_DOUBLE_EQ(measure(11, 0).scheduled_samples_per_second, 1);
}

TEST(ReportTest, TokenBoundsReplaceTheLatencyBound) {
  Settings settings = Counted(kServer, 459);
  settings.use_token_latencies = true;
  constexpr Nanos kBound = 100 * kMillisecond;
  const Report report =
      TokenSystem(kBound, 3 * kBound + 2, 4).Measure(settings);
  EXPECT_EQ(report.ttft.Max(), kBound);
  EXPECT_EQ(report.tpot.Max(), kBound);
  EXPECT_TRUE(report.IsValid());
  EXPECT_FALSE(TokenSystem(kBound + 1, 0, 4).Measure(settings).constraints_met);
  EXPECT_FALSE(TokenSystem(0, kBound + 1, 2).Measure(settings).constraints_met);
}

TEST(ReportTest, OneTokenIsLegalAndHasNoTpot) {
  Settings settings = Counted(kServer, 459);
  settings.use_token_latencies = true;
  const TestResult result = TokenSystem(5, 5, 1).Test(settings);
  EXPECT_EQ(result.errors.count, 0);
  EXPECT_TRUE(result.Reported()->report.tpot.empty());
  EXPECT_TRUE(result.Reported()->report.IsValid());
  EXPECT_EQ(TokenSystem(5, 5, 0).Test(settings).errors.count, 459);
}

TEST(ReportTest, OnlyOfflineMayLeaveOutTheFirstToken) {
  for (const Scenario scenario : {kSingleStream, kOffline}) {
    FakeSystem system;
    system.answer = [](QuerySample sample, Responder& to) {
      to.Complete(sample.id, "", 3);
    };
    Settings settings = Counted(scenario, 5);
    settings.use_token_latencies = true;
    EXPECT_EQ(system.Test(settings).errors.count, scenario == kOffline ? 0 : 5);
  }
}

TEST(ReportTest, ASecondCompletionIsLoggedAndIgnored) {
  FakeSystem system;
  system.answer = [&](QuerySample sample, Responder& to) {
    to.Complete(sample.id, "", 0);
    if (sample.id != 7) return;
    system.clock.Sleep(kMillisecond);
    to.Complete(sample.id, "", 0);
    to.Complete(9999, "", 0);
  };
  const TestResult result = system.Test(Counted(kSingleStream, 100));
  EXPECT_THAT(result.errors.messages, ElementsAre(HasSubstr("7 had already"),
                                                  HasSubstr("never issued")));
  EXPECT_EQ(result.Reported()->report.latency.Max(), 0);
  EXPECT_TRUE(result.Reported()->report.IsValid());
}

TEST(ReportTest, AFailedSampleIsNotTimedAndMakesTheRunInvalid) {
  FakeSystem system;
  system.SetLatency(kMillisecond);
  system.answer = [answer = system.answer](QuerySample sample, Responder& to) {
    sample.id == 50 ? to.Fail(sample.id, "no luck") : answer(sample, to);
  };
  const TestResult result = system.Test(Counted(kSingleStream, 100));
  const Report& report = result.Reported()->report;
  EXPECT_EQ(report.latency.size(), 99);
  EXPECT_EQ(report.latency.Min(), kMillisecond);
  EXPECT_THAT(report.problems, ElementsAre("1 of 100 samples failed."));
  EXPECT_THAT(result.errors.messages, ElementsAre(HasSubstr("no luck")));
}

Settings PeakSearch() {
  Settings settings = Counted(kServer, 2);
  settings.mode = Mode::kFindPeakPerformance;
  settings.target_qps = 100;
  settings.peak_decimals = 0;
  return settings;
}

TEST(ReportTest, APeakSearchReportsTheHighestRateWithinTheBound) {
  // The second query is late if it is due less than 1/333 s after the first.
  TimedSystem system([](SampleId) { return 3'003'003; });
  Settings settings = PeakSearch();
  settings.target_latency = absl::Nanoseconds(3'003'003);
  const TestResult result = system.Test(settings);
  std::vector<double> rates;
  rates.reserve(result.performance.size());
  for (const EvaluatedRun& trial : result.performance) {
    rates.push_back(trial.run.plan.target_qps);
  }
  EXPECT_THAT(rates, ElementsAre(100, 200, 400, 300, 350, 325, 337.5, 331.25,
                                 334.375, 332.8125, 333.59375));
  EXPECT_EQ(result.Reported()->run.plan.target_qps, 332.8125);
}

TEST(ReportTest, AFailedSampleEndsAPeakSearchAtItsStartingRate) {
  TimedSystem system([](SampleId) { return 0; });
  system.answer = [](QuerySample sample, Responder& to) {
    sample.id == 0 ? to.Fail(0, "") : to.Complete(sample.id, "", 0);
  };
  const TestResult result = system.Test(PeakSearch());
  ASSERT_EQ(result.performance.size(), 1);
  EXPECT_TRUE(result.Reported()->report.constraints_met);
}

TEST(ReportTest, APeakSearchEndsEvenIfNoRateFails) {
  TimedSystem system([](SampleId) { return 0; });
  EXPECT_GT(system.Test(PeakSearch()).Reported()->run.plan.target_qps, 1e8);
}

}  // namespace
}  // namespace tenon::loadgen
