#include "scheduler/scheduler.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "common/status.h"
#include "common/step_buffers.h"
#include "scheduler/request_check.h"

namespace tenon::scheduler {
namespace {

Sequence MakeSequence(const RequestKey& key, const v1::Request& request) {
  Sequence sequence;
  sequence.key = key;
  sequence.prompt_length = request.prompt_size();
  sequence.max_tokens = request.max_tokens();
  sequence.tokens = TokenList(request.prompt());
  sequence.stop_tokens.assign(request.stop_tokens().begin(),
                              request.stop_tokens().end());
  std::ranges::sort(sequence.stop_tokens);
  sequence.sampling = request.sampling();
  sequence.sampling.DiscardUnknownFields();
  sequence.wants_logprobs = request.sampling().has_top_logprobs();
  sequence.cache_salt = request.cache_salt();
  return sequence;
}

}  // namespace

Scheduler::Scheduler(const ir::StepLimits& limits,
                     const SchedulerOptions& options, Clock clock)
    : limits_(limits),
      options_(options),
      clock_(std::move(clock)),
      budget_(limits, options),
      batcher_(limits, budget_, options.prefix_cache) {}

void Scheduler::Add(uint64_t client, const v1::Request& request) {
  const RequestKey key = {client, request.id()};
  if (const auto twin = sequences_.find(key); twin != sequences_.end()) {
    // The client could not tell the two apart, so one finish ends both.
    return Abort(
        twin->second, v1::Finish::REASON_ERROR,
        InvalidArgument("the request id ", request.id(), " was used twice"));
  }
  Sequence sequence = MakeSequence(key, request);
  absl::Status status = CheckRequest(request, limits_);
  status.Update(CheckRoomFor(sequence.RequestBytes()));
  if (!status.ok()) {
    events_.push_back(
        {.key = key, .finish = v1::Finish::REASON_ERROR, .error = status});
    return;
  }

  const absl::Duration now = clock_();
  const int priority =
      std::clamp(request.priority(), -kMaxPriority, kMaxPriority);
  sequence.rank = {now + kWaitPerPriority * priority, arrivals_++};
  if (request.timeout_ms() > 0) {
    sequence.deadline = now + absl::Milliseconds(request.timeout_ms());
    deadlines_.emplace(sequence.deadline, key);
  }
  budget_.OnArrival(request.prompt_size(), request.max_tokens());
  batcher_.Enqueue(sequences_.emplace(key, std::move(sequence)).first->second);
}

absl::Status Scheduler::CheckRoomFor(int64_t bytes) const {
  // Those that the batch has room for are about to leave the queue.
  const int64_t free_slots = limits_.max_sequences() -
                             (std::ssize(sequences_) - batcher_.num_waiting());
  if (batcher_.num_waiting() - free_slots < options_.max_waiting_requests &&
      batcher_.waiting_bytes() + bytes <= options_.max_waiting_bytes) {
    return absl::OkStatus();
  }
  return absl::ResourceExhaustedError(
      absl::StrCat("the queue is full, with ", batcher_.num_waiting(),
                   " requests waiting; try again later"));
}

void Scheduler::Cancel(const RequestKey& key) {
  const auto found = sequences_.find(key);
  if (found == sequences_.end()) return;
  Abort(found->second, v1::Finish::REASON_CANCELLED, absl::OkStatus());
}

void Scheduler::CancelAll(uint64_t client) {
  for (auto next = sequences_.begin(); next != sequences_.end();) {
    Sequence& sequence = (next++)->second;
    if (sequence.key.first == client)
      Abort(sequence, v1::Finish::REASON_CANCELLED, absl::OkStatus());
  }
}

void Scheduler::FailAll(const absl::Status& error) {
  for (auto next = sequences_.begin(); next != sequences_.end();) {
    Abort((next++)->second, v1::Finish::REASON_ERROR, error);
  }
}

void Scheduler::Expire() {
  while (!deadlines_.empty() && deadlines_.begin()->first <= clock_()) {
    Abort(sequences_.at(deadlines_.begin()->second), v1::Finish::REASON_ERROR,
          absl::DeadlineExceededError(
              "the request did not finish within its timeout"));
  }
}

std::optional<kernels::v1::Step> Scheduler::NextStep() {
  if (flights_.size() == kStepsInFlight) return std::nullopt;
  Batch batch = batcher_.Next();
  if (batch.step.slots().empty()) return std::nullopt;
  if (flights_.empty()) waiting_since_ = clock_();
  flights_.push_back({.sampling = std::move(batch.sampling),
                      .has_logprobs = batch.has_logprobs,
                      .work = batch.work});
  return std::move(batch.step);
}

absl::Status Scheduler::CheckResult(
    const kernels::v1::StepResult& result) const {
  bool fits = !flights_.empty() &&
              result.tokens_size() == flights_.front().sampling.size();
  int logprobs = 0;
  for (int i = 0; fits && i < result.tokens_size(); ++i) {
    const int32_t token = result.tokens(i);
    fits = token >= kNoToken && token < limits_.vocabulary_size();
    logprobs += flights_.front().has_logprobs && token != kNoToken &&
                flights_.front().sampling[i]->wants_logprobs;
  }
  if (fits && logprobs == result.logprobs_size()) return absl::OkStatus();
  return absl::InternalError("a result does not match its step");
}

absl::Status Scheduler::OnResult(kernels::v1::StepResult result) {
  TENON_RETURN_IF_ERROR(CheckResult(result));
  const Flight& flight = flights_.front();
  auto next_logprobs = result.mutable_logprobs()->begin();
  for (int i = 0; i < result.tokens_size(); ++i) {
    PrefetchAhead(flight.sampling, i);
    Sequence& sequence = *flight.sampling[i];
    const int32_t token = result.tokens(i);
    ir::TokenLogprobs* logprobs = sequence.wants_logprobs && token != kNoToken
                                      ? &*next_logprobs++
                                      : nullptr;
    --sequence.pending;
    if (sequence.state != Sequence::State::kEnded)
      Deliver(sequence, token, logprobs);
  }
  budget_.OnStepMeasured(flight.work, absl::Nanoseconds(result.duration_ns()));
  flights_.pop_front();
  waiting_since_ = clock_();
  ++steps_;
  return absl::OkStatus();
}

void Scheduler::Deliver(Sequence& sequence, int32_t token,
                        ir::TokenLogprobs* logprobs) {
  if (token == kNoToken) {
    // A GPU's attention can spread a NaN to the earlier tokens of its tile,
    // whose pages a healthy prompt might share.
    batcher_.Distrust(sequence);
    return Abort(sequence, v1::Finish::REASON_ERROR,
                 absl::InternalError(
                     "the model's logits were not finite; its weights may be "
                     "damaged, or may overflow float16"));
  }
  Event& event = events_.emplace_back();
  event.key = sequence.key;
  event.token = token;
  if (logprobs != nullptr)
    event.logprobs = std::make_unique<ir::TokenLogprobs>(std::move(*logprobs));
  if (sequence.generated() == 0) event.cached_tokens = sequence.cached_tokens;
  sequence.tokens.Append(token);
  ++generated_tokens_;

  if (std::ranges::binary_search(sequence.stop_tokens, token)) {
    event.finish = v1::Finish::REASON_STOP_TOKEN;
  } else if (sequence.generated() == sequence.max_tokens) {
    event.finish = v1::Finish::REASON_LENGTH;
  } else {
    return;
  }
  Retire(sequence);
}

void Scheduler::Abort(Sequence& sequence, v1::Finish::Reason reason,
                      absl::Status error) {
  events_.push_back(
      {.key = sequence.key, .finish = reason, .error = std::move(error)});
  Retire(sequence);
}

void Scheduler::Retire(Sequence& sequence) {
  // A stop string ends a request by cancelling it, so those count too.
  if (sequence.generated() > 0)
    budget_.OnEnd(sequence.prompt_length, sequence.generated());
  batcher_.Remove(sequence);
  deadlines_.erase({sequence.deadline, sequence.key});
  auto entry = sequences_.extract(sequence.key);
  if (sequence.pending > 0) flights_.back().retired.push_back(std::move(entry));
}

v1::Stats Scheduler::Stats() const {
  v1::Stats stats;
  batcher_.Describe(stats);
  stats.set_batch_size(budget_.limits().batch_size);
  stats.set_token_budget(budget_.limits().token_budget);
  stats.set_steps(steps_);
  stats.set_generated_tokens(generated_tokens_);
  if (!flights_.empty())
    stats.set_stalled_ms(absl::ToInt64Milliseconds(clock_() - waiting_since_));
  return stats;
}

}  // namespace tenon::scheduler
