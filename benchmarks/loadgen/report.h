// Turns the record of a performance run into MLPerf's figures and verdict.

#ifndef TENON_BENCHMARKS_LOADGEN_REPORT_H_
#define TENON_BENCHMARKS_LOADGEN_REPORT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "benchmarks/loadgen/clock.h"
#include "benchmarks/loadgen/distribution.h"
#include "benchmarks/loadgen/run.h"

namespace tenon::loadgen {

// The early stopping test of one kind of latency.
struct EarlyStopping {
  int64_t num_queries = 0;
  int64_t num_needed = 0;
  // Server: how many queries were over the bound.
  int64_t num_over = 0;
  // Streams: the percentile's estimate is the rank-th largest value. Both are
  // zero if there were too few queries.
  int64_t rank = 0;
  Nanos estimate = 0;

  bool Passed() const { return num_queries >= num_needed; }
};

// Times and rates cover only the samples that completed.
struct Report {
  int64_t num_queries = 0;
  int64_t num_completed = 0;
  int64_t num_failed = 0;
  int64_t num_cancelled = 0;
  int64_t num_tokens = 0;
  bool interrupted = false;

  // Server: the queries that were over any bound.
  int64_t num_over_bound = 0;

  Distribution latency;
  Distribution query_latency;  // MultiStream only.
  Distribution ttft;
  Distribution tpot;

  // What is compared with min_duration: the last scheduled time, or in Offline
  // the longest latency.
  Nanos duration = 0;
  double scheduled_samples_per_second = 0;
  double samples_per_second = 0;
  double tokens_per_second = 0;

  // With token latencies, the last two count instead of the first.
  EarlyStopping latency_test;
  EarlyStopping ttft_test;
  EarlyStopping tpot_test;

  bool constraints_met = true;
  bool min_duration_met = false;
  bool min_queries_met = false;
  bool early_stopping_met = true;

  // Why the run is INVALID, as sentences.
  std::vector<std::string> problems;

  // The latency that the stream scenarios report: that of whole queries.
  const Distribution& StreamLatency(Scenario scenario) const {
    return scenario == Scenario::kMultiStream ? query_latency : latency;
  }
  bool IsValid() const { return problems.empty(); }
  // Whether a peak search counts the run's rate as sustained.
  bool SustainsRate() const {
    return constraints_met && num_failed == 0 && !interrupted;
  }
};

Report Evaluate(const Run& run);

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_REPORT_H_
