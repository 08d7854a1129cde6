#include "scheduler/engine.h"

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "absl/time/time.h"
#include "common/status.h"

namespace tenon::scheduler {
namespace {

constexpr absl::Duration kHeartbeat = absl::Milliseconds(500);

absl::Duration SteadyTime() {
  return absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
}

void WriteOutput(Event& event, v1::Output& output) {
  if (event.bulk != nullptr) output = std::move(*event.bulk);
  output.set_request_id(event.key.second);
  if (event.token.has_value()) output.set_token(*event.token);
  output.set_cached_tokens(event.cached_tokens);
  output.set_allocated_logprobs(event.logprobs.release());
  if (event.finish == v1::Finish::REASON_UNSPECIFIED) return;
  v1::Finish& finish = *output.mutable_finish();
  finish.set_reason(event.finish);
  finish.set_error_code(event.error.raw_code());
  finish.set_error_message(event.error.message());
  finish.set_blames_constraint(event.blames_constraint);
}

}  // namespace

Engine::Engine(const ir::StepLimits& limits, const SchedulerOptions& options,
               std::unique_ptr<kernels::StepStream> steps,
               std::function<void(absl::Status)> on_failure)
    : steps_(std::move(steps)),
      on_failure_(std::move(on_failure)),
      launcher_(options.grammar_host, grammar_replies_),
      scheduler_(limits, options, SteadyTime) {
  limits_.set_max_sequence_length(limits.max_sequence_length());
  limits_.set_vocabulary_size(limits.vocabulary_size());
  limits_.set_vector_size(limits.vector_size());
  limits_.set_max_batch_tokens(limits.max_batch_tokens());
  limits_.set_takes_constraints(!options.grammar_host.empty());
  receiver_ = std::jthread([this] { ReceiveResults(); });
  heart_ = std::jthread([this] { SendHeartbeats(); });
  grammar_receiver_ = std::jthread([this] { ReceiveGrammarReplies(); });
}

Engine::~Engine() {
  stopping_.Notify();
  grammar_replies_.Close();
  steps_->Cancel();
}

absl::StatusOr<uint64_t> Engine::Attach(Responses& responses) {
  const absl::MutexLock lock(mutex_);
  TENON_RETURN_IF_ERROR(failure_);
  v1::GenerateResponse greeting;
  *greeting.mutable_limits() = limits_;
  responses.Merge(std::move(greeting));
  clients_[++last_client_] = &responses;
  return last_client_;
}

void Engine::Detach(uint64_t client) {
  const absl::MutexLock lock(mutex_);
  clients_.erase(client);
  scheduler_.CancelAll(client);
  Advance();
}

void Engine::Handle(uint64_t client, const v1::GenerateRequest& message) {
  std::shared_ptr<grammar::Host> host;
  if (const int size = message.vocabulary().tokens_size();
      limits_.takes_constraints() && size > 0 &&
      size <= limits_.vocabulary_size()) {
    host = launcher_.HostFor(message.vocabulary());
  }
  const absl::MutexLock lock(mutex_);
  if (host != nullptr) scheduler_.SetGrammarHost(client, std::move(host));
  if (!failure_.ok()) return;
  scheduler_.Handle(client, message);
  Advance();
}

v1::Stats Engine::Stats() const {
  const absl::MutexLock lock(mutex_);
  return scheduler_.Stats();
}

void Engine::ReceiveResults() {
  absl::Status status;
  while (status.ok()) {
    absl::StatusOr<kernels::v1::StepResult> result = steps_->Receive();
    const absl::MutexLock lock(mutex_);
    status = result.status();
    if (status.ok()) status = scheduler_.OnResult(*std::move(result));
    if (!status.ok()) {
      status = failure_ = absl::UnavailableError(
          absl::StrCat("lost the kernel service: ", status.message()));
      scheduler_.FailAll(failure_);
    }
    Advance();
    for (const auto& [client, responses] : clients_) {
      if (!status.ok()) responses->Close();
    }
  }
  if (!stopping_.HasBeenNotified()) on_failure_(status);
}

void Engine::SendHeartbeats() {
  while (!stopping_.WaitForNotificationWithTimeout(kHeartbeat)) {
    const absl::MutexLock lock(mutex_);
    // Deadlines pass even while a long step runs.
    Advance();
    for (const auto& [client, responses] : clients_) responses->Merge({});
  }
}

void Engine::ReceiveGrammarReplies() {
  absl::Duration deadline = absl::InfiniteDuration();
  while (std::optional<grammar::Replies> batch =
             grammar_replies_.TakeWithin(deadline - SteadyTime())) {
    const absl::MutexLock lock(mutex_);
    for (grammar::Reply& reply : *batch->mutable_replies())
      scheduler_.OnGrammarReply(std::move(reply));
    // So that Advance does not wake this thread.
    mask_deadline_ = -absl::InfiniteDuration();
    Advance();
    deadline = mask_deadline_ = scheduler_.MaskDeadline();
  }
}

void Engine::Advance() {
  scheduler_.Expire();
  while (std::optional<kernels::v1::Step> step = scheduler_.NextStep()) {
    steps_->Send(*std::move(step));
  }
  if (scheduler_.MaskDeadline() < mask_deadline_) grammar_replies_.Merge({});
  absl::flat_hash_map<uint64_t, v1::GenerateResponse> responses;
  for (Event& event : scheduler_.events()) {
    WriteOutput(event, *responses[event.key.first].add_outputs());
  }
  scheduler_.events().clear();
  for (auto& [client, response] : responses) {
    const auto found = clients_.find(client);
    if (found != clients_.end()) found->second->Merge(std::move(response));
  }
}

}  // namespace tenon::scheduler
