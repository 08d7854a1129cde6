#include "benchmarks/loadgen/report.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "benchmarks/loadgen/early_stopping.h"

namespace tenon::loadgen {
namespace {

double Rate(int64_t count, Nanos duration) {
  return count > 0 && duration > 0 ? count / ToSeconds(duration) : 0;
}

// A query is as slow as its slowest sample, and not timed unless all completed.
std::vector<Nanos> QueryLatencies(const Run& run) {
  std::vector<Nanos> latencies;
  for (auto sample = run.samples.begin(); sample != run.samples.end();) {
    Nanos slowest = 0;
    bool completed = true;
    do {
      slowest = std::max(slowest, sample->Latency());
      completed = completed && sample->outcome == Outcome::kCompleted;
      ++sample;
    } while (sample != run.samples.end() && !sample->starts_query);
    if (completed) latencies.push_back(slowest);
  }
  return latencies;
}

bool IsOverBound(const SampleRecord& sample, const Plan& plan) {
  const Settings& settings = plan.settings;
  if (!settings.use_token_latencies) {
    return sample.Latency() > plan.target_latency;
  }
  return sample.TimeToFirstToken() >
             absl::ToInt64Nanoseconds(settings.ttft_latency) ||
         sample.TimePerOutputToken() >
             absl::ToInt64Nanoseconds(settings.tpot_latency);
}

Report Measure(const Run& run) {
  const Scenario scenario = run.plan.settings.scenario;
  Report report;
  std::vector<Nanos> latencies;
  std::vector<Nanos> ttfts;
  std::vector<Nanos> tpots;
  latencies.reserve(run.samples.size());
  Nanos end_of_last_issued = 0;
  for (const SampleRecord& sample : run.samples) {
    report.num_queries += sample.starts_query;
    report.num_failed += sample.outcome == Outcome::kFailed;
    report.num_cancelled += sample.outcome == Outcome::kCancelled;
    report.duration = sample.scheduled;
    if (sample.outcome != Outcome::kCompleted) continue;
    ++report.num_completed;
    report.num_tokens += sample.num_tokens;
    report.num_over_bound +=
        scenario == Scenario::kServer && IsOverBound(sample, run.plan);
    end_of_last_issued = sample.ended;
    latencies.push_back(sample.Latency());
    if (const auto ttft = sample.TimeToFirstToken()) ttfts.push_back(*ttft);
    if (const auto tpot = sample.TimePerOutputToken()) tpots.push_back(*tpot);
  }
  if (scenario == Scenario::kMultiStream) {
    report.query_latency = Distribution(QueryLatencies(run));
  }
  report.latency = Distribution(std::move(latencies));
  report.ttft = Distribution(std::move(ttfts));
  report.tpot = Distribution(std::move(tpots));
  report.interrupted = run.interrupted || report.num_cancelled > 0;

  if (scenario == Scenario::kOffline) {
    report.duration = report.latency.Max();
    report.samples_per_second = Rate(report.num_completed, report.duration);
    report.tokens_per_second = Rate(report.num_tokens, report.duration);
    return report;
  }
  // n arrivals span n - 1 gaps.
  const Nanos span =
      scenario == Scenario::kServer ? end_of_last_issued : report.duration;
  report.scheduled_samples_per_second =
      Rate(std::ssize(run.samples) - 1, report.duration);
  report.samples_per_second = Rate(report.num_completed - 1, span);
  report.tokens_per_second = Rate(report.num_tokens, end_of_last_issued);
  return report;
}

EarlyStopping JudgeStream(const Distribution& values, int64_t num_queries,
                          double percentile) {
  EarlyStopping test{.num_queries = num_queries,
                     .num_needed = QueriesNeeded(1, percentile)};
  if (test.Passed()) test.rank = EstimateRank(values.size(), percentile);
  if (test.rank > 0) test.estimate = values.Largest(test.rank);
  return test;
}

void JudgeStreams(const Plan& plan, Report& report) {
  const Distribution& latency = report.StreamLatency(plan.settings.scenario);
  const int64_t timed = latency.size();
  report.latency_test = JudgeStream(latency, timed, plan.percentile);
  report.ttft_test = JudgeStream(report.ttft, timed, plan.percentile);
  report.tpot_test = JudgeStream(report.tpot, timed, plan.percentile);
  report.early_stopping_met = report.latency_test.Passed();
  if (report.early_stopping_met) return;
  report.problems.push_back(
      absl::StrCat("Early stopping needs ", report.latency_test.num_needed,
                   " queries, and the run timed ", timed, "."));
}

void JudgeServer(const Plan& plan, Report& report) {
  const auto judge = [&](const char* name, const Distribution& values,
                         Nanos bound) {
    EarlyStopping test{.num_queries = values.size(),
                       .num_over = values.CountOver(bound)};
    test.num_needed = QueriesNeeded(test.num_over, plan.percentile);
    report.early_stopping_met = report.early_stopping_met && test.Passed();
    const Nanos value = values.Percentile(plan.percentile);
    if (values.empty()) {
      report.constraints_met = false;
      report.problems.push_back(absl::StrCat("No ", name, " was measured."));
    } else if (value > bound) {
      report.constraints_met = false;
      report.problems.push_back(absl::StrFormat(
          "The p%g %s is %.3f ms, over its bound of %g ms: lower the rate.",
          100 * plan.percentile, name, value / 1e6, bound / 1e6));
    } else if (!test.Passed()) {
      report.problems.push_back(absl::StrFormat(
          "Early stopping needs %d queries with %d over the %s bound, and the "
          "run timed %d.",
          test.num_needed, test.num_over, name, test.num_queries));
    }
    return test;
  };
  const Settings& settings = plan.settings;
  if (!settings.use_token_latencies) {
    report.latency_test = judge("latency", report.latency, plan.target_latency);
    return;
  }
  report.ttft_test = judge("TTFT", report.ttft,
                           absl::ToInt64Nanoseconds(settings.ttft_latency));
  // Answers of one token have no TPOT, and so cannot break its bound.
  if (report.tpot.empty()) return;
  report.tpot_test = judge("TPOT", report.tpot,
                           absl::ToInt64Nanoseconds(settings.tpot_latency));
}

void JudgeLength(const Run& run, Report& report) {
  const Plan& plan = run.plan;
  const Nanos min_duration =
      absl::ToInt64Nanoseconds(plan.settings.min_duration);
  report.min_duration_met = report.duration >= min_duration;
  if (!report.min_duration_met) {
    std::string problem =
        absl::StrFormat("The run lasted %.3g s of the %g s required",
                        ToSeconds(report.duration), ToSeconds(min_duration));
    if (plan.settings.scenario == Scenario::kOffline && report.IsValid()) {
      absl::StrAppendFormat(&problem, ": raise the expected rate to %.4g",
                            report.samples_per_second);
    }
    report.problems.push_back(problem + ".");
  }
  report.min_queries_met = report.num_queries >= plan.min_query_count;
  if (!report.min_queries_met) {
    report.problems.push_back(absl::StrCat("The run had ", report.num_queries,
                                           " of the ", plan.min_query_count,
                                           " queries required."));
  }
}

}  // namespace

Report Evaluate(const Run& run) {
  Report report = Measure(run);
  if (report.interrupted) report.problems.push_back("The run was interrupted.");
  if (report.num_failed > 0) {
    report.problems.push_back(absl::StrCat(
        report.num_failed, " of ", run.samples.size(), " samples failed."));
  }
  JudgeLength(run, report);
  const Scenario scenario = run.plan.settings.scenario;
  if (IsStream(scenario)) JudgeStreams(run.plan, report);
  if (scenario == Scenario::kServer) JudgeServer(run.plan, report);
  return report;
}

}  // namespace tenon::loadgen
