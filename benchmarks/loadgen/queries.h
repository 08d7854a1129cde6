// Decides which samples are loaded together, and which make up each query.

#ifndef TENON_BENCHMARKS_LOADGEN_QUERIES_H_
#define TENON_BENCHMARKS_LOADGEN_QUERIES_H_

#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include "benchmarks/loadgen/plan.h"
#include "benchmarks/loadgen/system_under_test.h"

namespace tenon::loadgen {

struct SampleSet {
  // What the library loads: the samples, and in MultiStream some padding.
  std::vector<SampleIndex> loaded;
  // How many of those are not padding.
  int64_t size;
};

// Shuffles the indices below `count` and cuts them into sets that fit in
// memory. The last may be smaller.
std::vector<SampleSet> MakeSets(const Plan& plan, SampleIndex count);

struct QuerySource {
  // Appends the samples of the next query.
  std::function<void(std::vector<SampleIndex>&)> next;
  // How often `next` may be called.
  int64_t size = std::numeric_limits<int64_t>::max();
};

// Both keep a reference to `set`. The first covers each sample exactly once.
QuerySource AccuracyQueries(const Plan& plan, const SampleSet& set);
QuerySource PerformanceQueries(const Plan& plan, const SampleSet& set);

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_QUERIES_H_
