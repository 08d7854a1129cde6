#include "benchmarks/loadgen/issuer.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"

namespace tenon::loadgen {
namespace {

// A signal handler can only set a flag, so waits look at it this often.
constexpr Nanos kStopPollInterval = 20'000'000;

}  // namespace

Run Issuer::RunAccuracy(const Plan& plan) {
  const Settings& settings = plan.settings;
  recorder_.BeginRun(plan, /*keep_response_probability=*/1);
  for (const SampleSet& set : MakeSets(plan, plan.accuracy_count)) {
    if (!KeepGoing()) break;
    QuerySource source = AccuracyQueries(plan, set);
    const Limits limits{.min_count = source.size,
                        .available_count = source.size};
    library_.Load(set.loaded);
    if (settings.scenario == Scenario::kServer) {
      IssueOnSchedule(source, limits, clock_.Now(),
                      Schedule(plan.target_qps, settings.schedule_rng_seed),
                      settings.coalesce_queries);
    } else {
      IssueInTurn(source, limits, clock_.Now());
    }
    FlushAndWait();
    library_.Unload(set.loaded);
  }
  Run run = recorder_.EndRun();
  run.interrupted = interrupted_;
  return run;
}

Run Issuer::RunPerformance(const Plan& plan) {
  const Settings& settings = plan.settings;
  SampleSet set = std::move(MakeSets(plan, plan.resident_count).front());
  QuerySource source = PerformanceQueries(plan, set);
  const Limits limits{
      .min_count = plan.min_query_count,
      .min_duration = plan.target_duration,
      .count_multiple = plan.query_count_multiple,
      .available_count = source.size,
      .uses_all = settings.performance_issue_unique,
      .max_count = settings.max_query_count,
      .max_duration = absl::ToInt64Nanoseconds(settings.max_duration),
      .max_pending = settings.max_async_queries,
  };
  library_.Load(set.loaded);
  const Nanos origin = recorder_.BeginRun(plan, plan.accuracy_log_probability);
  if (settings.scenario == Scenario::kServer) {
    IssueOnSchedule(source, limits, origin,
                    Schedule(plan.target_qps, settings.schedule_rng_seed,
                             settings.replay_arrivals),
                    settings.coalesce_queries);
  } else {
    IssueInTurn(source, limits, origin);
  }
  FlushAndWait();
  Run run = recorder_.EndRun();
  library_.Unload(set.loaded);
  run.loaded = std::move(set.loaded);
  run.interrupted = interrupted_;
  return run;
}

void Issuer::IssueInTurn(QuerySource& source, const Limits& limits,
                         Nanos origin) {
  std::vector<SampleIndex> query;
  std::vector<QuerySample> batch;
  for (int64_t count = 1; WaitUntilIdle(); ++count) {
    query.clear();
    batch.clear();
    source.next(query);
    const Nanos now = clock_.Now();
    recorder_.AddQuery(query, now, now, batch);
    system_.Issue(batch, recorder_);
    if (IsLast(limits, count, now - origin, now - origin)) return;
  }
}

void Issuer::IssueOnSchedule(QuerySource& source, const Limits& limits,
                             Nanos origin, Schedule schedule, bool coalesce) {
  std::vector<SampleIndex> query;
  std::vector<QuerySample> batch;
  int64_t count = 0;
  Nanos due = origin + schedule.Next();
  while (SleepUntil(due)) {
    const Nanos now = clock_.Now();
    bool last = false;
    batch.clear();
    do {
      query.clear();
      source.next(query);
      recorder_.AddQuery(query, due, now, batch);
      last = IsLast(limits, ++count, due - origin, now - origin);
      if (!last) due = origin + schedule.Next();
    } while (coalesce && !last && due <= now);
    system_.Issue(batch, recorder_);
    if (last) return;
    if (limits.max_pending > 0 && recorder_.NumPending() > limits.max_pending) {
      recorder_.LogError(absl::StrCat("Ended early: more than ",
                                      limits.max_pending,
                                      " queries were outstanding."));
      return;
    }
  }
}

bool Issuer::IsLast(const Limits& limits, int64_t count, Nanos due,
                    Nanos issued) {
  const bool enough = count >= limits.min_count && due >= limits.min_duration;
  if (count == limits.available_count) {
    if (!enough) recorder_.LogError("Ended early: no samples were left.");
    return true;
  }
  if (enough && !limits.uses_all && count % limits.count_multiple == 0) {
    return true;
  }
  if (count == limits.max_count) {
    recorder_.LogError("Ended early: max_query_count was reached.");
    return true;
  }
  if (limits.max_duration > 0 && issued > limits.max_duration) {
    recorder_.LogError("Ended early: max_duration has passed.");
    return true;
  }
  return false;
}

void Issuer::FlushAndWait() {
  system_.Flush();
  if (WaitUntilIdle()) return;
  system_.Interrupt();
  while (!recorder_.WaitUntilIdle(kStopPollInterval)) {
  }
}

bool Issuer::KeepGoing() {
  if (stop_ != nullptr && *stop_) interrupted_ = true;
  return !interrupted_;
}

bool Issuer::SleepUntil(Nanos time) {
  while (KeepGoing()) {
    const Nanos left = time - clock_.Now();
    if (left <= 0) return true;
    clock_.Sleep(std::min(left, kStopPollInterval));
  }
  return false;
}

bool Issuer::WaitUntilIdle() {
  while (KeepGoing()) {
    if (recorder_.WaitUntilIdle(kStopPollInterval)) return true;
  }
  return false;
}

}  // namespace tenon::loadgen
