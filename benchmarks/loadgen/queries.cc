#include "benchmarks/loadgen/queries.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

namespace tenon::loadgen {
namespace {

using Query = std::vector<SampleIndex>;

void AppendRun(const SampleSet& set, int64_t start, int64_t length,
               Query& query) {
  query.insert(query.end(), set.loaded.begin() + start,
               set.loaded.begin() + start + length);
}

// Queries of `length` samples, each chosen by `pick`.
template <typename Pick>
QuerySource OneByOne(int64_t length, Pick pick) {
  return {[length, pick = std::move(pick)](Query& query) mutable {
    for (int64_t i = 0; i < length; ++i) query.push_back(pick());
  }};
}

}  // namespace

std::vector<SampleSet> MakeSets(const Plan& plan, SampleIndex count) {
  std::vector<SampleIndex> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::mt19937_64(plan.settings.qsl_rng_seed));

  const int64_t padding = plan.settings.scenario == Scenario::kMultiStream
                              ? plan.samples_per_query - 1
                              : 0;
  std::vector<SampleSet> sets;
  for (int64_t start = 0; start < count; start += plan.resident_count) {
    SampleSet& set = sets.emplace_back();
    set.size = std::min<int64_t>(plan.resident_count, count - start);
    for (int64_t i = 0; i < set.size + padding; ++i) {
      set.loaded.push_back(order[start + i % set.size]);
    }
  }
  return sets;
}

QuerySource AccuracyQueries(const Plan& plan, const SampleSet& set) {
  const int64_t length = plan.settings.scenario == Scenario::kOffline
                             ? set.size
                             : plan.samples_per_query;
  std::vector<int64_t> starts;
  for (int64_t at = 0; at < set.size; at += length) starts.push_back(at);
  std::ranges::shuffle(starts,
                       std::mt19937_64(plan.settings.sample_index_rng_seed));
  const int64_t size = std::ssize(starts);
  return {[&set, length, starts = std::move(starts)](Query& query) mutable {
            const int64_t start = starts.back();
            starts.pop_back();
            AppendRun(set, start, std::min(length, set.size - start), query);
          },
          size};
}

QuerySource PerformanceQueries(const Plan& plan, const SampleSet& set) {
  const Settings& settings = plan.settings;
  const int64_t length = plan.samples_per_query;
  std::mt19937_64 random(settings.sample_index_rng_seed);
  std::uniform_int_distribution<int64_t> position(0, set.size - 1);

  if (!settings.replay_arrivals.empty()) {
    QuerySource source = OneByOne(1, [next = 0]() mutable { return next++; });
    source.size = std::ssize(settings.replay_arrivals);
    return source;
  }
  if (settings.performance_issue_unique) return AccuracyQueries(plan, set);
  if (settings.performance_issue_same) {
    const SampleIndex same = set.loaded[settings.performance_issue_same_index];
    return OneByOne(length, [same] { return same; });
  }
  if (settings.scenario == Scenario::kMultiStream) {
    return {[&set, length, random, position](Query& query) mutable {
      AppendRun(set, position(random), length, query);
    }};
  }
  if (settings.sample_concatenate_permutation) {
    return OneByOne(length,
                    [order = set.loaded, random, next = size_t{0}]() mutable {
                      if (next % order.size() == 0)
                        std::ranges::shuffle(order, random);
                      return order[next++ % order.size()];
                    });
  }
  if (settings.scenario == Scenario::kOffline) {
    return OneByOne(length, [&set, next = int64_t{0}]() mutable {
      return set.loaded[next++ % set.size];
    });
  }
  return OneByOne(length, [&set, random, position]() mutable {
    return set.loaded[position(random)];
  });
}

}  // namespace tenon::loadgen
