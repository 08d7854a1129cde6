#include "benchmarks/bench/result_json.h"

#include <cstddef>
#include <optional>
#include <string>

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "nlohmann/json.hpp"

namespace tenon::bench {
namespace {

using Json = nlohmann::ordered_json;

Json Milliseconds(const loadgen::Distribution& values) {
  if (values.empty()) return nullptr;
  Json json;
  json["mean"] = values.Mean() / 1e6;
  for (const int percent : {50, 90, 95, 99}) {
    json["p" + std::to_string(percent)] =
        values.Percentile(percent / 100.0) / 1e6;
  }
  json["max"] = values.Max() / 1e6;
  for (int percent = 0; percent <= 100; ++percent) {
    json["percentiles"].push_back(values.Percentile(percent / 100.0) / 1e6);
  }
  return json;
}

void AddFigures(const Figures& f, Json& json) {
  json["seconds"] = f.seconds;
  json["requests"] = {{"completed", f.completed},
                      {"failed", f.failed},
                      {"cancelled", f.cancelled}};
  json["tokens"] = {{"input", f.input_tokens},
                    {"cached_input", f.cached_tokens},
                    {"output", f.output_tokens}};
  json["throughput"] = {
      {"requests_per_second", f.PerSecond(f.completed)},
      {"input_tokens_per_second", f.PerSecond(f.input_tokens)},
      {"output_tokens_per_second", f.PerSecond(f.output_tokens)}};
  json["errors"] = Json::object();
  for (const auto& [message, count] : f.errors) json["errors"][message] = count;
  json["latency_ms"] = {{"ttft", Milliseconds(f.ttft)},
                        {"tpot", Milliseconds(f.tpot)},
                        {"end_to_end", Milliseconds(f.end_to_end)},
                        {"send_delay", Milliseconds(f.send_delay)}};
}

Json RunJson(const loadgen::EvaluatedRun& evaluated, const Figures& figures) {
  const auto& [run, report] = evaluated;
  Json json;
  if (run.plan.settings.scenario == loadgen::Scenario::kServer) {
    json["target_qps"] = run.plan.target_qps;
    json["sustained"] = report.SustainsRate();
  }
  json["valid"] = report.IsValid();
  json["problems"] = report.problems;
  AddFigures(figures, json);
  return json;
}

Json SettingsJson(const Measurement& m) {
  const loadgen::Settings& s = m.settings;
  const Options& o = m.options;
  Json json = {
      {"scenario", o.scenario},
      {"mode", NameOf(s.mode)},
      {"qps", s.target_qps},
      {"concurrency", m.max_in_flight},
      {"ttft_ms", absl::ToDoubleMilliseconds(s.ttft_latency)},
      {"tpot_ms", absl::ToDoubleMilliseconds(s.tpot_latency)},
      {"percentile", 100 * TargetPercentile(s)},
      {"min_duration_seconds", absl::ToDoubleSeconds(s.min_duration)},
      {"max_duration_seconds", absl::ToDoubleSeconds(s.max_duration)},
      {"min_queries", s.min_query_count},
      {"warmup", o.warmup},
      {"timeout_seconds", o.timeout_seconds},
      {"seed", o.seed.value_or(0)},
      {"extra_body", o.extra_body},
      {"user_conf", o.user_conf},
  };
  if (o.embeddings) {
    json["latency_ms"] = absl::ToDoubleMilliseconds(TargetLatency(s));
  }
  Json& workload = json["workload"];
  workload["name"] = m.workload;
  if (o.embeddings) workload["embeddings"] = true;
  if (!o.dataset.empty()) {
    workload["dataset"] = o.dataset;
    return json;
  }
  if (o.trace.empty()) {
    workload["input_len"] = o.input_len;
    if (!o.embeddings) workload["output_len"] = o.output_len;
  } else {
    workload["trace"] = o.trace;
    if (o.speed) workload["speed"] = *o.speed;
  }
  if (o.embeddings) workload["batch_size"] = o.batch_size;
  workload["prefix_len"] = o.prefix_len;
  workload["vocab_size"] = o.vocab_size;
  workload["prompt_seed"] = *o.prompt_seed;
  return json;
}

}  // namespace

std::string FormatResultJson(const Measurement& m, const Hardware& client) {
  Json json;
  json["format"] = "tenon-bench";
  json["format_version"] = kResultFormatVersion;
  json["date"] =
      absl::FormatTime("%FT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone());
  json["label"] = m.options.label;
  json["server"] = {{"url", m.options.url},
                    {"model", m.options.model},
                    {"hardware", m.options.hardware}};
  json["client_hardware"] = {{"cpu", client.cpu},
                             {"cores", client.cores},
                             {"memory_bytes", client.memory_bytes},
                             {"gpus", client.gpus},
                             {"os", client.os}};
  json["settings"] = SettingsJson(m);
  if (m.options.ceiling) json["ceiling_tokens_per_second"] = *m.options.ceiling;
  json["interrupted"] = m.result.interrupted;
  if (m.accuracy) AddFigures(*m.accuracy, json["accuracy_run"]);
  if (!m.performance.empty()) json["reported_run"] = m.result.reported_index;
  json["runs"] = Json::array();
  for (size_t i = 0; i < m.performance.size(); ++i) {
    json["runs"].push_back(RunJson(m.result.performance[i], m.performance[i]));
  }
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace tenon::bench
