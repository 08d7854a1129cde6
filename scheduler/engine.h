#ifndef TENON_SCHEDULER_ENGINE_H_
#define TENON_SCHEDULER_ENGINE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "absl/time/time.h"
#include "common/ir.h"
#include "common/outbox.h"
#include "kernels/client.h"
#include "scheduler/grammar/launcher.h"
#include "scheduler/grammar/worker.pb.h"
#include "scheduler/options.h"
#include "scheduler/scheduler.h"
#include "scheduler/scheduler.pb.h"

namespace tenon::scheduler {

// Runs a Scheduler in real time, between its clients and a stream of steps.
// Thread-safe.
class Engine {
 public:
  using Responses = Outbox<v1::GenerateResponse>;

  // If the stream breaks, every request fails, every client's outbox is closed,
  // and `on_failure` runs once.
  Engine(const ir::StepLimits& limits, const SchedulerOptions& options,
         std::unique_ptr<kernels::StepStream> steps,
         std::function<void(absl::Status)> on_failure);
  ~Engine();

  // Returns the new client's id. `responses` gets the limits, then outputs and
  // an empty heartbeat twice a second, until Detach.
  absl::StatusOr<uint64_t> Attach(Responses& responses);

  // Cancels the client's requests.
  void Detach(uint64_t client);

  void Handle(uint64_t client, const v1::GenerateRequest& message);

  v1::Stats Stats() const;

 private:
  void ReceiveResults();
  void SendHeartbeats();
  // Also keeps the deadline for masks.
  void ReceiveGrammarReplies();
  // Sends the steps that are due, and then the events.
  void Advance() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  v1::Limits limits_;
  const std::unique_ptr<kernels::StepStream> steps_;
  const std::function<void(absl::Status)> on_failure_;
  Outbox<grammar::Replies> grammar_replies_;
  grammar::Launcher launcher_;
  mutable absl::Mutex mutex_;
  // The one that ReceiveGrammarReplies knows of.
  absl::Duration mask_deadline_ ABSL_GUARDED_BY(mutex_) =
      absl::InfiniteDuration();
  Scheduler scheduler_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<uint64_t, Responses*> clients_ ABSL_GUARDED_BY(mutex_);
  uint64_t last_client_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  absl::Notification stopping_;
  std::jthread receiver_;
  std::jthread heart_;
  std::jthread grammar_receiver_;
};

}  // namespace tenon::scheduler

#endif  // TENON_SCHEDULER_ENGINE_H_
