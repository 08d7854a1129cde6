#include "benchmarks/loadgen/detail_log.h"

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "benchmarks/loadgen/summary_log.h"

namespace tenon::loadgen {
namespace {

using Level = RecordWriter::Level;
using Value = RecordWriter::Value;

// Those that are logged both as requested and as effective.
void AddCommonSettings(std::string_view prefix, const Settings& s,
                       RecordWriter& log) {
  const auto add = [&](std::string_view key, const Value& value) {
    log.Add(absl::StrCat(prefix, key), value);
  };
  add("scenario", NameOf(s.scenario));
  add("test_mode", NameOf(s.mode));
  add("min_duration_ms", absl::ToInt64Milliseconds(s.min_duration));
  add("max_duration_ms", absl::ToInt64Milliseconds(s.max_duration));
  add("max_query_count", s.max_query_count);
  add("qsl_rng_seed", s.qsl_rng_seed);
  add("sample_index_rng_seed", s.sample_index_rng_seed);
  add("schedule_rng_seed", s.schedule_rng_seed);
  add("accuracy_log_rng_seed", s.accuracy_log_rng_seed);
  add("accuracy_log_probability", s.accuracy_log_probability);
  add("accuracy_log_sampling_target", s.accuracy_log_sampling_target);
  add("print_timestamps", false);
  add("performance_issue_unique", s.performance_issue_unique);
  add("performance_issue_same", s.performance_issue_same);
  add("performance_issue_same_index", s.performance_issue_same_index);
  add("sample_concatenate_permutation", s.sample_concatenate_permutation);
}

void AddRequested(const Settings& s, RecordWriter& log) {
  AddCommonSettings("requested_", s, log);
  const auto add = [&](std::string_view key, const Value& value) {
    log.Add(absl::StrCat("requested_", key), value);
  };
  add("min_query_count", s.min_query_count);
  add("performance_sample_count_override", s.performance_sample_count_override);
  add("accuracy_sample_count_override", s.accuracy_sample_count_override);
  add("use_token_latencies", s.use_token_latencies);
  if (s.use_token_latencies && s.scenario != Scenario::kOffline) {
    add("server_ttft_latency", absl::ToInt64Nanoseconds(s.ttft_latency));
    add("server_tpot_latency", absl::ToInt64Nanoseconds(s.tpot_latency));
  }

  const Nanos latency = absl::ToInt64Nanoseconds(TargetLatency(s));
  switch (s.scenario) {
    case Scenario::kSingleStream:
      add("single_stream_expected_latency_ns", latency);
      add("single_stream_target_latency_percentile", TargetPercentile(s));
      break;
    case Scenario::kMultiStream:
      add("multi_stream_expected_latency_ns", latency);
      add("multi_stream_target_latency_percentile", TargetPercentile(s));
      add("multi_stream_samples_per_query", s.samples_per_query);
      break;
    case Scenario::kServer:
      add("server_target_qps", s.target_qps);
      add("server_target_latency_ns", latency);
      add("server_target_latency_percentile", TargetPercentile(s));
      add("server_coalesce_queries", s.coalesce_queries);
      add("server_find_peak_qps_decimals_of_precision", s.peak_decimals);
      add("server_find_peak_qps_boundary_step_size", s.peak_step);
      add("server_max_async_queries", s.max_async_queries);
      add("server_num_issue_query_threads", 0);
      if (!s.replay_arrivals.empty()) {
        add("server_replayed_arrivals", s.replay_arrivals.size());
      }
      break;
    case Scenario::kOffline:
      add("offline_expected_qps", s.target_qps);
      break;
  }
}

void AddEffective(const Plan& plan, RecordWriter& log) {
  const bool server = plan.settings.scenario == Scenario::kServer;
  AddCommonSettings("effective_", plan.settings, log);
  log.Add("effective_samples_per_query", plan.samples_per_query);
  log.Add("effective_target_qps", plan.target_qps);
  log.Add("effective_target_latency_ns", server ? plan.target_latency : 0);
  log.Add("effective_target_latency_percentile", plan.percentile);
  log.Add("effective_max_async_queries",
          server ? plan.settings.max_async_queries : 1);
  log.Add("effective_target_duration_ms", plan.target_duration / 1'000'000);
  log.Add("effective_min_query_count", plan.min_query_count);
  log.Add("effective_min_sample_count",
          plan.min_query_count * plan.samples_per_query);
  log.Add("effective_performance_sample_count", plan.resident_count);
  log.Add("effective_accuracy_sample_count", plan.accuracy_count);
}

// In both patterns, $0 stands for the statistic. MLPerf's keys are irregular.
void AddStatistics(const Distribution& values, std::string_view moment_key,
                   std::string_view percentile_key, RecordWriter& log) {
  log.Add(absl::Substitute(moment_key, "min"), values.Min());
  log.Add(absl::Substitute(moment_key, "max"), values.Max());
  log.Add(absl::Substitute(moment_key, "mean"), values.Mean());
  for (const double percent : kLoggedPercentiles) {
    log.Add(absl::Substitute(percentile_key, absl::StrFormat("%.2f", percent)),
            values.Percentile(percent / 100));
  }
}

void AddFigures(const Plan& plan, const Report& report, RecordWriter& log) {
  const Scenario scenario = plan.settings.scenario;
  const bool tokens = plan.settings.use_token_latencies;
  AddStatistics(report.latency, "result_$0_latency_ns",
                "result_$0_percentile_latency_ns", log);
  switch (scenario) {
    case Scenario::kSingleStream:
      log.Add("result_qps_with_loadgen_overhead", report.samples_per_second);
      log.Add("result_qps_without_loadgen_overhead",
              1 / ToSeconds(report.latency.Mean()));
      // With tokens, MLPerf puts the first token's estimate here.
      log.Add("early_stopping_latency_ss",
              (tokens ? report.ttft_test : report.latency_test).estimate);
      log.Add("early_stopping_latency_ms", 0);
      break;
    case Scenario::kMultiStream:
      AddStatistics(report.query_latency, "result_$0_query_latency_ns",
                    "result_$0_percentile_per_query_latency_ns", log);
      log.Add("early_stopping_latency_ms", report.latency_test.estimate);
      break;
    case Scenario::kServer:
      log.Add("result_overlatency_query_count", report.num_over_bound);
      log.Add("result_scheduled_samples_per_sec",
              report.scheduled_samples_per_second);
      log.Add("result_completed_samples_per_sec", report.samples_per_second);
      break;
    case Scenario::kOffline:
      log.Add("result_samples_per_second", report.samples_per_second);
      if (tokens) log.Add("result_tokens_per_second", report.tokens_per_second);
      return;
  }
  if (!tokens) return;
  log.Add("result_completed_tokens_per_second", report.tokens_per_second);
  AddStatistics(report.ttft, "result_first_token_$0_latency_ns",
                "result_first_token_$0_percentile_latency_ns", log);
  AddStatistics(report.tpot, "result_time_to_output_token_$0",
                "result_time_per_output_token_$0_percentile_ns", log);
}

void AddRun(const Run& run, const Report& report, RecordWriter& log) {
  const auto power_time = [](absl::Time time) {
    return absl::FormatTime("%m-%d-%Y %H:%M:%E3S", time, absl::UTCTimeZone());
  };
  log.Add("loaded_qsl_set", run.loaded);
  log.Add("generated_query_count", report.num_queries);
  log.Add("generated_samples_per_query", run.plan.samples_per_query);
  log.Add("generated_query_duration", report.duration);
  log.Add("power_begin", power_time(run.start_time));
  log.Add("power_end", power_time(run.end_time));
  log.Add("result_validity", report.IsValid() ? "VALID" : "INVALID");
  if (run.plan.settings.scenario == Scenario::kServer) {
    log.Add("result_perf_constraints_met", report.constraints_met);
  }
  log.Add("result_min_duration_met", report.min_duration_met);
  log.Add("result_min_queries_met", report.min_queries_met);
  log.Add("early_stopping_met", report.early_stopping_met);
  if (!report.IsValid()) {
    log.Add("result_invalid_reason", absl::StrJoin(report.problems, " "));
  }
  log.Add("result_query_count", report.num_queries);
  AddFigures(run.plan, report, log);
}

}  // namespace

void DetailLog::AddSetUp(const SystemUnderTest& system,
                         const SampleLibrary& library,
                         const Settings& settings) {
  log_.Add("loadgen_version", "6.0 @ tenon");
  log_.Add("test_datetime",
           absl::FormatTime("%FT%TZ", absl::Now(), absl::UTCTimeZone()));
  log_.Add("sut_name", system.Name());
  log_.Add("qsl_name", library.Name());
  log_.Add("qsl_reported_total_count", library.TotalCount());
  log_.Add("qsl_reported_performance_count", library.ResidentCount());
  AddRequested(settings, log_);
}

void DetailLog::AddResult(const Plan& plan, const TestResult& result) {
  const EvaluatedRun* reported = result.Reported();
  AddEffective(reported ? reported->run.plan : plan, log_);
  if (plan.settings.mode == Mode::kFindPeakPerformance) {
    for (const auto& [run, report] : result.performance) {
      log_.Add(
          "generic_message",
          absl::StrCat("Peak search: ", run.plan.target_qps, " per second was ",
                       report.SustainsRate() ? "" : "not ", "sustained."));
    }
  }
  if (reported) AddRun(reported->run, reported->report, log_);
  if (result.interrupted) {
    log_.Add("warning_generic_message", "The test was interrupted.",
             Level::kWarning);
  }
  for (const std::string& message : result.errors.messages) {
    log_.Add("error_runtime", message, Level::kError);
  }
  log_.Add("num_errors", result.errors.count);
}

void DetailLog::AddInvalidConfig(std::string_view message) {
  log_.Add("error_invalid_config", message, Level::kError);
  log_.Add("num_errors", 1);
}

}  // namespace tenon::loadgen
