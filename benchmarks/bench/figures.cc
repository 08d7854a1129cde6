#include "benchmarks/bench/figures.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace tenon::bench {

using loadgen::Distribution;
using loadgen::Nanos;
using loadgen::Outcome;

Figures ComputeFigures(const loadgen::Run& run, const RemoteSystem& system) {
  const bool offline =
      run.plan.settings.scenario == loadgen::Scenario::kOffline;
  Figures figures;
  std::vector<Nanos> ttfts;
  std::vector<Nanos> latencies;
  std::vector<Nanos> tpots;
  std::vector<Nanos> send_delays;
  loadgen::SampleId id = run.first_id;
  for (const loadgen::SampleRecord& sample : run.samples) {
    const RequestLog log = system.LogOf(id++);
    if (sample.outcome == Outcome::kCancelled) {
      ++figures.cancelled;
      continue;
    }
    figures.seconds =
        std::max(figures.seconds, loadgen::ToSeconds(sample.ended));
    if (sample.outcome == Outcome::kFailed) {
      ++figures.failed;
      ++figures.errors[std::string(log.error)];
      continue;
    }
    ++figures.completed;
    figures.input_tokens += log.usage.input_tokens;
    figures.cached_tokens += log.usage.cached_tokens;
    figures.output_tokens += log.usage.output_tokens;
    const Nanos sent = log.sent - run.origin;
    const Nanos start = offline ? sent : sample.scheduled;
    if (log.usage.output_tokens > 0) {
      ttfts.push_back(sample.first_token - start);
    }
    latencies.push_back(sample.ended - start);
    send_delays.push_back(sent - sample.scheduled);
    if (const auto tpot = sample.TimePerOutputToken()) tpots.push_back(*tpot);
  }
  figures.ttft = Distribution(std::move(ttfts));
  figures.end_to_end = Distribution(std::move(latencies));
  figures.tpot = Distribution(std::move(tpots));
  figures.send_delay = Distribution(std::move(send_delays));
  return figures;
}

}  // namespace tenon::bench
