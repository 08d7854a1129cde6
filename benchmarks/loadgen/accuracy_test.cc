#include <algorithm>
#include <cstddef>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <vector>

#include "benchmarks/loadgen/fake_system.h"
#include "gmock/gmock.h"

namespace tenon::loadgen {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Pair;
using ::testing::SizeIs;
using Kind = FakeSystem::Kind;

constexpr Scenario kScenarios[] = {Scenario::kSingleStream,
                                   Scenario::kMultiStream, Scenario::kServer,
                                   Scenario::kOffline};

// Each set is loaded, issued from, flushed once and unloaded, in that order.
void ExpectOneSetAtATime(const FakeSystem& system) {
  for (auto call = system.calls.begin(); call != system.calls.end(); ++call) {
    ASSERT_EQ(call->kind, Kind::kLoad);
    const std::vector<SampleIndex>& loaded = call->indices;
    const std::set<SampleIndex> resident(loaded.begin(), loaded.end());
    EXPECT_LE(resident.size(), system.resident_count);
    for (++call; call != system.calls.end() && call->kind == Kind::kIssue;
         ++call) {
      for (const SampleIndex index : call->indices) {
        ASSERT_TRUE(resident.contains(index));
      }
    }
    ASSERT_GE(system.calls.end() - call, 2);
    ASSERT_EQ(call->kind, Kind::kFlush);
    ASSERT_EQ((++call)->kind, Kind::kUnload);
    ASSERT_EQ(call->indices, loaded);
  }
}

// Also checks what must hold in every accuracy run.
void RunAccuracy(FakeSystem& system, Scenario scenario, SampleIndex total,
                 SampleIndex resident) {
  system.total_count = total;
  system.resident_count = resident;
  const TestResult result = system.Test({.scenario = scenario,
                                         .mode = Mode::kAccuracyOnly,
                                         .target_qps = 1000,
                                         .samples_per_query = 4,
                                         .max_duration = absl::Milliseconds(1),
                                         .max_query_count = 2});
  EXPECT_EQ(result.errors.count, 0);
  EXPECT_EQ(result.accuracy->responses.size(), total);
  EXPECT_TRUE(result.performance.empty());
  ExpectOneSetAtATime(system);

  std::vector<SampleIndex> issued = system.Issued();
  std::ranges::sort(issued);
  std::vector<SampleIndex> all(total);
  std::iota(all.begin(), all.end(), 0);
  EXPECT_EQ(issued, all);
}

// How many queries there were of each size.
std::map<size_t, int> QuerySizes(const FakeSystem& system) {
  std::map<size_t, int> counts;
  for (const auto& query : system.Lists(Kind::kIssue)) ++counts[query.size()];
  return counts;
}

TEST(AccuracyTest, WholeSets) {
  constexpr size_t kQueries[] = {2048, 512, 2048, 32};
  for (const Scenario scenario : kScenarios) {
    FakeSystem system;
    RunAccuracy(system, scenario, 2048, 64);
    EXPECT_THAT(system.Lists(Kind::kLoad), SizeIs(32));
    EXPECT_THAT(system.Lists(Kind::kIssue),
                SizeIs(kQueries[static_cast<int>(scenario)]));
  }
}

TEST(AccuracyTest, TheLastQueryOfASetIsCutShort) {
  for (const Scenario scenario : kScenarios) {
    FakeSystem system;
    RunAccuracy(system, scenario, 3003, 1001);
    EXPECT_THAT(system.Lists(Kind::kLoad), SizeIs(3));
    if (scenario == Scenario::kMultiStream) {
      EXPECT_THAT(QuerySizes(system), ElementsAre(Pair(1, 3), Pair(4, 750)));
    }
  }
}

TEST(AccuracyTest, OfflineSendsTheSmallerSetLast) {
  FakeSystem system;
  RunAccuracy(system, Scenario::kOffline, 2055, 64);
  EXPECT_THAT(system.Lists(Kind::kFlush), SizeIs(33));
  EXPECT_THAT(QuerySizes(system), ElementsAre(Pair(7, 1), Pair(64, 32)));
  EXPECT_THAT(system.Lists(Kind::kIssue).back(), SizeIs(7));
}

TEST(AccuracyTest, MultiStreamQueriesAreNeighboursInShuffledOrder) {
  FakeSystem system;
  RunAccuracy(system, Scenario::kMultiStream, 2080, 65);
  EXPECT_THAT(system.Lists(Kind::kLoad), Each(SizeIs(68)));
  std::vector<SampleIndex> loaded;
  std::vector<ptrdiff_t> starts;
  for (const FakeSystem::Call& call : system.calls) {
    if (call.kind == Kind::kLoad) {
      loaded = call.indices;
      starts.clear();
      EXPECT_TRUE(
          std::equal(loaded.begin() + 65, loaded.end(), loaded.begin()));
      EXPECT_FALSE(std::is_sorted(loaded.begin(), loaded.begin() + 65));
    } else if (call.kind == Kind::kIssue) {
      const auto first = std::ranges::find(loaded, call.indices[0]);
      EXPECT_TRUE(std::equal(call.indices.begin(), call.indices.end(), first));
      starts.push_back(first - loaded.begin());
      EXPECT_EQ(starts.back() % 4, 0);
    }
  }
  EXPECT_FALSE(std::ranges::is_sorted(starts));
}

TEST(AccuracyTest, CoversLibrariesOfAnySize) {
  std::mt19937 random(1);
  for (int i = 0; i < 100; ++i) {
    const SampleIndex total = 1 + random() % 40;
    const SampleIndex resident = 1 + random() % 20;
    SCOPED_TRACE(::testing::Message() << total << " in sets of " << resident);
    FakeSystem system;
    RunAccuracy(system, kScenarios[i % 4], total, resident);
  }
}

TEST(AccuracyTest, ASubmissionRunsAccuracyAndThenPerformance) {
  FakeSystem system;
  const TestResult result = system.Test({.mode = Mode::kSubmissionRun,
                                         .min_duration = absl::ZeroDuration(),
                                         .performance_sample_count_override = 8,
                                         .accuracy_sample_count_override = 24});
  ExpectOneSetAtATime(system);
  EXPECT_THAT(system.Lists(Kind::kLoad),
              ElementsAre(SizeIs(8), SizeIs(8), SizeIs(8), SizeIs(8)));
  EXPECT_EQ(result.accuracy->samples.size(), 24);
  EXPECT_EQ(result.Reported()->run.first_id, 24);
  EXPECT_EQ(result.Reported()->report.num_queries, 100);
}

}  // namespace
}  // namespace tenon::loadgen
