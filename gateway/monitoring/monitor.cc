#include "gateway/monitoring/monitor.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace tenon::gateway {
namespace {

using scheduler::v1::Stats;

constexpr Seconds kStatusPeriod(5);

double Percent(int64_t part, int64_t whole) {
  return 100.0 * part / std::max<int64_t>(whole, 1);
}

}  // namespace

absl::Status Monitor::CheckProgress(TimePoint now) const {
  if (absl::FromChrono(now - last_heard_) > max_silence_) {
    return absl::UnavailableError(
        absl::StrCat("the scheduler has been silent for more than ",
                     absl::FormatDuration(max_silence_)));
  }
  if (!stats_.unavailable_reason().empty()) {
    return absl::UnavailableError(stats_.unavailable_reason());
  }
  return absl::OkStatus();
}

std::optional<std::string> Monitor::TakeStatusLine(TimePoint now) {
  const Seconds elapsed = now - period_start_;
  if (elapsed < kStatusPeriod) return std::nullopt;
  period_start_ = now;
  const Stats before = std::exchange(period_stats_, stats_);
  if (stats_.steps() == before.steps() && stats_.running_requests() == 0 &&
      stats_.waiting_requests() == 0) {
    return std::nullopt;
  }
  const int64_t prompt_tokens = stats_.prompt_tokens() - before.prompt_tokens();
  return absl::StrFormat(
      "%d running, %d waiting | prompt %.0f tok/s, %.0f%% cached | output %.0f "
      "tok/s | KV cache %.0f%% | %d preempted | batch limit %d, token budget "
      "%d",
      stats_.running_requests(), stats_.waiting_requests(),
      prompt_tokens / elapsed.count(),
      Percent(stats_.cached_prompt_tokens() - before.cached_prompt_tokens(),
              prompt_tokens),
      (stats_.generated_tokens() - before.generated_tokens()) / elapsed.count(),
      Percent(stats_.used_pages(), stats_.total_pages()),
      stats_.preemptions() - before.preemptions(), stats_.batch_size(),
      stats_.token_budget());
}

absl::Status Monitor::AwaitFirstConnection() const {
  first_connection_known_.WaitForNotification();
  return first_connection_;
}

void Monitor::OnConnected() {
  connected_ = true;
  last_heard_ = TimePoint::clock::now();
  if (first_connection_known_.HasBeenNotified()) {
    LOG(INFO) << "Connected to the scheduler again";
  } else {
    first_connection_known_.Notify();
  }
}

void Monitor::OnDisconnected(const absl::Status& reason) {
  if (std::exchange(connected_, false)) {
    LOG(ERROR) << "Lost the connection to the scheduler: " << reason.message();
  }
  if (!first_connection_known_.HasBeenNotified()) {
    first_connection_ = reason;
    first_connection_known_.Notify();
  }
  // The totals stay, since the same scheduler may be back.
  stats_.clear_running_requests();
  stats_.clear_waiting_requests();
  stats_.clear_used_pages();
  metrics_.RecordStats(stats_, stats_);
}

void Monitor::OnStats(const Stats& stats, TimePoint now) {
  const bool restarted = stats.steps() < stats_.steps();
  if (restarted) stats_ = period_stats_ = Stats();
  metrics_.RecordStats(stats_, stats);
  stats_ = stats;
  last_heard_ = now;
}

}  // namespace tenon::gateway
