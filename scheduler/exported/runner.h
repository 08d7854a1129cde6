#ifndef TENON_SCHEDULER_EXPORTED_RUNNER_H_
#define TENON_SCHEDULER_EXPORTED_RUNNER_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "common/exported.pb.h"
#include "common/rpc.h"
#include "scheduler/exported/row_batcher.h"
#include "scheduler/layout_learner.h"
#include "scheduler/options.h"
#include "scheduler/scheduler.pb.h"

namespace tenon::scheduler {

// Carries batches of tensor requests to the kernel service, one at a time, and
// keeps its layout up to date. Thread-safe.
class ExportedRunner {
 public:
  // `program` is loaded behind `kernels`. If that service is lost, every
  // request fails and `on_failure` runs once.
  ExportedRunner(const ir::ExportedProgram& program,
                 const SchedulerOptions& options, RpcChannel planner,
                 RpcChannel kernels,
                 std::function<void(absl::Status)> on_failure);
  // Waits for the jobs that are left.
  ~ExportedRunner();

  // A job that the queue has no room for ends at once, with ResourceExhausted.
  void Submit(InferJob job);

  // Unavailable once the kernel service is lost.
  absl::StatusOr<v1::Stats> Stats() const;

 private:
  bool HasNews() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return stopping_ || batcher_.waiting_requests() > 0;
  }
  void RunBatches();
  absl::StatusOr<Tensors> RunOnce(Tensors inputs);

  const SchedulerOptions options_;
  const RpcChannel kernels_;
  const std::function<void(absl::Status)> on_failure_;
  std::optional<LayoutLearner> learner_;
  // The learnt layout that the kernel service has.
  std::shared_ptr<const ir::Layout> sent_layout_;

  mutable absl::Mutex mutex_;
  RowBatcher batcher_ ABSL_GUARDED_BY(mutex_);
  v1::Stats stats_ ABSL_GUARDED_BY(mutex_);
  std::chrono::steady_clock::time_point batch_start_ ABSL_GUARDED_BY(mutex_);
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread thread_;
};

}  // namespace tenon::scheduler

#endif  // TENON_SCHEDULER_EXPORTED_RUNNER_H_
