#include "benchmarks/loadgen/summary_log.h"

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"

namespace tenon::loadgen {
namespace {

using absl::StrAppend;
using absl::StrAppendFormat;

std::string Title(std::string_view title) {
  const std::string rule(48, '=');
  return absl::StrCat(rule, "\n", title, "\n", rule, "\n");
}

double Inverse(Nanos time) { return time > 0 ? 1 / ToSeconds(time) : 0; }

std::string Headline(const Plan& plan, const Report& report) {
  const bool tokens = plan.settings.use_token_latencies;
  std::string out;
  if (plan.settings.scenario == Scenario::kServer) {
    StrAppendFormat(&out, "Completed samples per second    : %.2f\n",
                    report.samples_per_second);
    if (tokens) {
      StrAppendFormat(&out, "Completed tokens per second: %.2f\n",
                      report.tokens_per_second);
    }
  } else if (plan.settings.scenario == Scenario::kOffline) {
    StrAppend(&out, "Samples per second: ", report.samples_per_second, "\n");
    if (tokens) {
      StrAppend(&out, "Tokens per second: ", report.tokens_per_second, "\n");
    }
  } else {
    StrAppendFormat(&out, "%.1fth percentile latency (ns) : %d\n",
                    100 * plan.percentile,
                    report.StreamLatency(plan.settings.scenario)
                        .Percentile(plan.percentile));
    if (tokens) {
      StrAppendFormat(&out, "%.1fth first token percentile latency (ns) : %d\n",
                      100 * plan.percentile,
                      report.ttft.Percentile(plan.percentile));
    }
  }
  return out;
}

std::string Verdict(const Plan& plan, const Report& report) {
  std::string out = absl::StrCat(
      "Result is : ", report.IsValid() ? "VALID" : "INVALID", "\n");
  const auto condition = [&](std::string_view label, bool met) {
    StrAppend(&out, "  ", label, met ? "Yes" : "NO", "\n");
  };
  if (plan.settings.scenario == Scenario::kServer) {
    condition("Performance constraints satisfied : ", report.constraints_met);
  }
  condition("Min duration satisfied : ", report.min_duration_met);
  condition("Min queries satisfied : ", report.min_queries_met);
  condition("Early stopping satisfied: ", report.early_stopping_met);
  if (!report.IsValid()) out += "Recommendations:\n";
  for (const std::string& problem : report.problems) {
    StrAppend(&out, " * ", problem, "\n");
  }
  return out;
}

std::string EarlyStoppingResult(std::string_view prefix, const Plan& plan,
                                const EarlyStopping& test) {
  std::string out = absl::StrFormat(
      "%sEarly Stopping Result:\n * Timed %d queries; %d are needed.\n", prefix,
      test.num_queries, test.num_needed);
  if (plan.settings.scenario == Scenario::kServer) {
    StrAppend(&out, " * ", test.num_over, " were over the bound.\n");
  } else if (test.rank > 0) {
    StrAppendFormat(&out,
                    " * The estimate leaves out the %d largest values.\n"
                    " * Early stopping %.1fth percentile estimate: %d\n",
                    test.rank - 1, 100 * plan.percentile, test.estimate);
  }
  return out;
}

std::string EarlyStoppingResults(const Plan& plan, const Report& report) {
  if (plan.settings.scenario == Scenario::kOffline) return "";
  if (!plan.settings.use_token_latencies) {
    return EarlyStoppingResult("", plan, report.latency_test);
  }
  return EarlyStoppingResult("TTFT ", plan, report.ttft_test) +
         EarlyStoppingResult("TPOT ", plan, report.tpot_test);
}

// MLPerf spells each quantity in two ways.
std::string Statistics(const Distribution& values, std::string_view name,
                       std::string_view percentile_name) {
  std::string out = absl::StrFormat(
      "Min %1$s (ns)                : %2$d\n"
      "Max %1$s (ns)                : %3$d\n"
      "Mean %1$s (ns)               : %4$d\n",
      name, values.Min(), values.Max(), values.Mean());
  for (const double percent : kLoggedPercentiles) {
    StrAppendFormat(&out, "%.2f percentile %s (ns)   : %d\n", percent,
                    percentile_name, values.Percentile(percent / 100));
  }
  return out;
}

std::string AdditionalStats(const Plan& plan, const Report& report) {
  const Scenario scenario = plan.settings.scenario;
  const double qps_of_system = Inverse(report.latency.Mean());
  std::string out;
  if (scenario == Scenario::kSingleStream) {
    StrAppendFormat(&out,
                    "QPS w/ loadgen overhead         : %.2f\n"
                    "QPS w/o loadgen overhead        : %.2f\n\n",
                    report.samples_per_second, qps_of_system);
  } else if (scenario == Scenario::kMultiStream) {
    out += "Per-query latency:  \n";
  } else if (scenario == Scenario::kServer) {
    StrAppendFormat(&out, "Scheduled samples per second : %.2f\n",
                    report.scheduled_samples_per_second);
  }
  out += Statistics(report.StreamLatency(scenario), "latency", "latency");
  if (!plan.settings.use_token_latencies) return out;

  out += "\n";
  if (scenario == Scenario::kOffline) return out;
  if (scenario == Scenario::kSingleStream) {
    StrAppendFormat(
        &out,
        "TPS w/ loadgen overhead         : %.2f\n"
        "TPS w/o loadgen overhead        : %.2f\n",
        report.num_tokens * Inverse(report.duration),
        report.num_completed == 0
            ? 0
            : qps_of_system * report.num_tokens / report.num_completed);
  } else if (scenario == Scenario::kServer) {
    StrAppendFormat(&out,
                    "Completed tokens per second                 : %.2f\n",
                    report.tokens_per_second);
  }
  return absl::StrCat(
      out,
      Statistics(report.ttft, "First Token latency", "first token latency"),
      "\n",
      Statistics(report.tpot, "Time per Output Token", "time to output token"));
}

std::string Parameters(const Plan& plan) {
  const Settings& s = plan.settings;
  const bool server = s.scenario == Scenario::kServer;
  std::string out;
  const auto add = [&](std::string_view label, const absl::AlphaNum& value) {
    StrAppend(&out, label, value, "\n");
  };
  add("samples_per_query : ", plan.samples_per_query);
  add("target_qps : ", plan.target_qps);
  if (s.use_token_latencies) {
    add("ttft_latency (ns): ", absl::ToInt64Nanoseconds(s.ttft_latency));
    add("tpot_latency (ns): ", absl::ToInt64Nanoseconds(s.tpot_latency));
  } else {
    add("target_latency (ns): ", server ? plan.target_latency : 0);
  }
  add("max_async_queries : ", server ? s.max_async_queries : 1);
  add("min_duration (ms): ", absl::ToInt64Milliseconds(s.min_duration));
  add("max_duration (ms): ", absl::ToInt64Milliseconds(s.max_duration));
  add("min_query_count : ", plan.min_query_count);
  add("max_query_count : ", s.max_query_count);
  add("qsl_rng_seed : ", s.qsl_rng_seed);
  add("sample_index_rng_seed : ", s.sample_index_rng_seed);
  add("schedule_rng_seed : ", s.schedule_rng_seed);
  add("accuracy_log_rng_seed : ", s.accuracy_log_rng_seed);
  add("accuracy_log_probability : ", s.accuracy_log_probability);
  add("accuracy_log_sampling_target : ", s.accuracy_log_sampling_target);
  add("print_timestamps : ", 0);
  add("performance_issue_unique : ", s.performance_issue_unique ? 1 : 0);
  add("performance_issue_same : ", s.performance_issue_same ? 1 : 0);
  add("performance_issue_same_index : ", s.performance_issue_same_index);
  add("performance_sample_count : ", plan.resident_count);
  add("accuracy_sample_count : ", plan.accuracy_count);
  return out;
}

std::string ClosingCounts(const TestResult& result) {
  const int64_t errors = result.errors.count;
  return absl::StrCat(
      result.interrupted ? "\n1 warning encountered. See detailed log.\n"
                         : "\nNo warnings encountered during test.\n",
      errors == 0
          ? "\nNo errors encountered during test.\n"
          : absl::StrCat("\n", errors, errors == 1 ? " ERROR" : " ERRORS",
                         " encountered. See detailed log.\n"));
}

}  // namespace

std::string FormatSummary(std::string_view system_name,
                          const TestResult& result) {
  if (result.Reported() == nullptr) return ClosingCounts(result);
  const Plan& plan = result.Reported()->run.plan;
  const Report& report = result.Reported()->report;
  return absl::StrCat(
      Title("MLPerf Results Summary"),
      "SUT name : ", absl::Utf8SafeCHexEscape(system_name),
      "\nScenario : ", NameOf(plan.settings.scenario),
      "\nMode     : ", NameOf(plan.settings.mode), "\n", Headline(plan, report),
      Verdict(plan, report), EarlyStoppingResults(plan, report), "\n",
      Title("Additional Stats"), AdditionalStats(plan, report), "\n",
      Title("Test Parameters Used"), Parameters(plan), ClosingCounts(result));
}

}  // namespace tenon::loadgen
