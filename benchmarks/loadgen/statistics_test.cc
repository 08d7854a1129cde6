#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "benchmarks/loadgen/distribution.h"
#include "benchmarks/loadgen/early_stopping.h"
#include "benchmarks/loadgen/peak_search.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace tenon::loadgen {
namespace {

using ::testing::ElementsAre;

std::vector<int64_t> NeededAt(double percentile) {
  std::vector<int64_t> needed;
  for (const int64_t over : {0, 1, 2, 3, 5, 10, 100}) {
    needed.push_back(QueriesNeeded(over, percentile));
  }
  return needed;
}

TEST(EarlyStoppingTest, MatchesTheBinomialTable) {
  EXPECT_THAT(NeededAt(0.9), ElementsAre(44, 64, 81, 97, 127, 197, 1246));
  EXPECT_THAT(NeededAt(0.99),
              ElementsAre(459, 662, 838, 1001, 1307, 2010, 12571));
  EXPECT_THAT(NeededAt(0.999),
              ElementsAre(4603, 6636, 8403, 10042, 13105, 20140, 125826));
}

TEST(EarlyStoppingTest, RankIsTheGreatestThatTheQueriesSupport) {
  EXPECT_EQ(EstimateRank(2001, 0.9), 168);
  EXPECT_EQ(EstimateRank(0, 0.9), 0);
  EXPECT_EQ(EstimateRank(63, 0.9), 0);
  for (const double p : {0.5, 0.9, 0.99}) {
    for (int64_t n = 700; n < 1'000'000'000; n = n * 3 + 1) {
      const int64_t rank = EstimateRank(n, p);
      EXPECT_LE(QueriesNeeded(rank, p), n);
      EXPECT_GT(QueriesNeeded(rank + 1, p), n);
    }
  }
}

TEST(DistributionTest, PercentileIsTheValueAtTheFlooredPosition) {
  std::vector<Nanos> values(100);
  std::iota(values.rbegin(), values.rend(), 0);
  const Distribution distribution(values);
  for (int percent = 0; percent < 100; ++percent) {
    EXPECT_EQ(distribution.Percentile(percent / 100.0), percent);
  }
  EXPECT_EQ(distribution.Percentile(0.999), 99);
  EXPECT_EQ(distribution.CountOver(97), 2);
  EXPECT_EQ(distribution.Mean(), 49);
}

TEST(PeakSearchTest, DoublesAndThenBisects) {
  std::vector<double> tried;
  const std::optional<double> peak = FindPeak(100, 1, 0, [&](double rate) {
    tried.push_back(rate);
    return rate <= 333 ? Trial::kSustained : Trial::kNotSustained;
  });
  EXPECT_THAT(tried, ElementsAre(100, 200, 400, 300, 350, 325, 337.5, 331.25,
                                 334.375, 332.8125, 333.59375));
  EXPECT_EQ(peak, 332.8125);
}

TEST(PeakSearchTest, KeepsTheBestRateWhenStopped) {
  const auto run = [](double rate) {
    return rate < 20 ? Trial::kSustained : Trial::kStopSearch;
  };
  EXPECT_EQ(FindPeak(10, 0.5, 1, run), 15);
}

}  // namespace
}  // namespace tenon::loadgen
