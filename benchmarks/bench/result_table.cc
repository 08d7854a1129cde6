#include "benchmarks/bench/result_table.h"

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "benchmarks/bench/printable.h"

namespace tenon::bench {
namespace {

using absl::StrAppend;
using absl::StrAppendFormat;

// A send delay that is no longer small beside a good TTFT.
constexpr loadgen::Nanos kNotableSendDelay = 10'000'000;

std::string Requests(std::string_view title, const Figures& f) {
  std::string out = absl::StrFormat("%-12s%d completed in %.2f s, %d failed",
                                    title, f.completed, f.seconds, f.failed);
  if (f.cancelled > 0) StrAppend(&out, ", ", f.cancelled, " cancelled");
  out += "\n";
  for (const auto& [message, count] : f.errors) {
    StrAppendFormat(&out, "%-12s%d x %s\n", "Error", count, message);
  }
  return out;
}

std::string Throughput(const Figures& f) {
  std::string out =
      absl::StrFormat("Throughput  %.2f requests/s", f.PerSecond(f.completed));
  if (f.output_tokens > 0) {
    StrAppendFormat(&out, ", %.1f output tokens/s",
                    f.PerSecond(f.output_tokens));
  }
  StrAppendFormat(&out, ", %.1f input tokens/s", f.PerSecond(f.input_tokens));
  if (f.cached_tokens > 0 && f.input_tokens > 0) {
    StrAppendFormat(&out, " (%.0f %% cached)",
                    100.0 * f.cached_tokens / f.input_tokens);
  }
  return out + "\n";
}

std::string LatencyRow(std::string_view name,
                       const loadgen::Distribution& values) {
  if (values.empty()) return "";
  return absl::StrFormat("%-12s%10.2f %10.2f %10.2f %10.2f %10.2f\n", name,
                         values.Mean() / 1e6, values.Percentile(0.5) / 1e6,
                         values.Percentile(0.9) / 1e6,
                         values.Percentile(0.99) / 1e6, values.Max() / 1e6);
}

std::string Latencies(const Figures& f) {
  if (f.completed == 0) return "";
  return absl::StrCat(absl::StrFormat("\n%-12s%10s %10s %10s %10s %10s\n", "ms",
                                      "mean", "p50", "p90", "p99", "max"),
                      LatencyRow("TTFT", f.ttft), LatencyRow("TPOT", f.tpot),
                      LatencyRow("End to end", f.end_to_end));
}

std::string Verdict(const Measurement& m, const Figures& f) {
  const auto& [run, report] = *m.result.Reported();
  std::string out = "\n";
  if (m.settings.mode == loadgen::Mode::kFindPeakPerformance) {
    if (report.SustainsRate()) {
      StrAppendFormat(&out, "Peak        %s%g requests/s, after %d trials\n",
                      m.result.interrupted ? "at least " : "",
                      run.plan.target_qps, m.performance.size());
    } else if (!m.result.interrupted) {
      StrAppendFormat(&out, "Peak        below %g requests/s: lower --qps\n",
                      run.plan.target_qps);
    }
  }
  StrAppend(&out, "Result      ", report.IsValid() ? "VALID" : "INVALID", "\n");
  for (const std::string& problem : report.problems) {
    StrAppend(&out, "            ", problem, "\n");
  }
  if (report.SustainsRate() && !report.early_stopping_met) {
    out += "            Raise --min-queries, or lower --percentile.\n";
  }
  // A short burst can stay within the bounds at a rate that could not last.
  if (m.settings.scenario == loadgen::Scenario::kServer &&
      report.SustainsRate() &&
      f.PerSecond(f.completed) < 0.75 * report.scheduled_samples_per_second) {
    out +=
        "Note        Answers fell well behind arrivals, so the run is too "
        "short to show that the rate lasts: raise --min-duration.\n";
  }
  const loadgen::Nanos delay = f.send_delay.Percentile(0.99);
  if (m.settings.scenario == loadgen::Scenario::kServer &&
      delay > kNotableSendDelay) {
    StrAppendFormat(&out,
                    "Note        The p99 request left %.0f ms late: the client "
                    "lacked CPU time or reached --concurrency.\n",
                    delay / 1e6);
  }
  return out;
}

}  // namespace

std::string FormatTrial(const loadgen::EvaluatedRun& trial) {
  const auto& [run, report] = trial;
  const double percentile = run.plan.percentile;
  const std::string latencies =
      run.plan.settings.use_token_latencies
          ? absl::StrFormat("TTFT %.1f ms, TPOT %.1f ms",
                            report.ttft.Percentile(percentile) / 1e6,
                            report.tpot.Percentile(percentile) / 1e6)
          : absl::StrFormat("latency %.1f ms",
                            report.latency.Percentile(percentile) / 1e6);
  return absl::StrFormat("%g requests/s: p%g %s, %d failed: %s",
                         run.plan.target_qps, 100 * percentile, latencies,
                         report.num_failed,
                         report.interrupted      ? "interrupted"
                         : report.SustainsRate() ? "sustained"
                                                 : "not sustained");
}

std::string FormatResultTable(const Measurement& m) {
  std::string out =
      absl::StrCat("Model       ", Printable(m.options.model), " at ",
                   Printable(m.options.url), "\nScenario    ",
                   m.options.scenario, ", ", Printable(m.workload), "\n");
  if (m.accuracy) out += Requests("Accuracy", *m.accuracy);
  if (!m.performance.empty()) {
    const Figures& f = m.performance[m.result.reported_index];
    StrAppend(&out, Requests("Requests", f), Throughput(f), Latencies(f),
              Verdict(m, f));
  }
  return absl::StrCat(out, "Files       ", m.options.output_dir, "\n");
}

}  // namespace tenon::bench
