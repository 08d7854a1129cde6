#include "scheduler/exported/runner.h"

#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>
#include <utility>
#include <vector>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "common/status.h"
#include "kernels/client.h"
#include "planner/client.h"

namespace tenon::scheduler {

ExportedRunner::ExportedRunner(const ir::ExportedProgram& program,
                               const SchedulerOptions& options,
                               RpcChannel planner, RpcChannel kernels,
                               std::function<void(absl::Status)> on_failure)
    : options_(options),
      kernels_(std::move(kernels)),
      on_failure_(std::move(on_failure)),
      batcher_(program.signature().batch_symbol().empty()
                   ? 0
                   : program.max_batch_rows()) {
  stats_.set_batch_size(program.max_batch_rows());
  if (program.learns_sizes()) {
    learner_.emplace(
        program.layout(),
        [planner = std::move(planner)](const ir::Layout& sizes,
                                       const std::stop_token& stop) {
          return planner::RequestLayout(planner, sizes, stop);
        },
        LayoutLearner::Options{.max_total_bytes =
                                   ArenaBudget(program.memory())});
    sent_layout_ = learner_->layout();
  }
  thread_ = std::jthread([this] { RunBatches(); });
}

ExportedRunner::~ExportedRunner() {
  const absl::MutexLock lock(mutex_);
  stopping_ = true;
}

void ExportedRunner::Submit(InferJob job) {
  {
    const absl::MutexLock lock(mutex_);
    if (batcher_.waiting_requests() < options_.max_waiting_requests &&
        batcher_.waiting_bytes() < options_.max_waiting_bytes) {
      return batcher_.Add(std::move(job));
    }
  }
  job.done(absl::ResourceExhaustedError("too many requests are waiting"));
}

absl::StatusOr<v1::Stats> ExportedRunner::Stats() const {
  const absl::MutexLock lock(mutex_);
  TENON_RETURN_IF_ERROR(failure_);
  v1::Stats stats = stats_;
  stats.set_waiting_requests(batcher_.waiting_requests());
  if (stats.running_requests() > 0) {
    stats.set_stalled_ms((std::chrono::steady_clock::now() - batch_start_) /
                         std::chrono::milliseconds(1));
  }
  return stats;
}

void ExportedRunner::RunBatches() {
  while (true) {
    std::vector<RowSlice> batch;
    {
      const absl::MutexLock lock(mutex_);
      stats_.set_running_requests(0);
      mutex_.Await(absl::Condition(this, &ExportedRunner::HasNews));
      batch = batcher_.TakeBatch();
      if (batch.empty()) return;
      stats_.set_running_requests(batch.size());
      batch_start_ = std::chrono::steady_clock::now();
    }
    RunBatch(batch, std::bind_front(&ExportedRunner::RunOnce, this));
  }
}

absl::StatusOr<Tensors> ExportedRunner::RunOnce(Tensors inputs) {
  {
    const absl::MutexLock lock(mutex_);
    TENON_RETURN_IF_ERROR(failure_);
    stats_.set_steps(stats_.steps() + 1);
  }
  kernels::v1::RunExportedRequest request;
  *request.mutable_inputs() = std::move(inputs);
  if (auto layout = learner_ ? learner_->layout() : nullptr;
      layout != sent_layout_) {
    *request.mutable_layout() = *layout;
    sent_layout_ = std::move(layout);
  }
  absl::StatusOr<kernels::v1::RunExportedResponse> response =
      kernels::RunExported(kernels_, request);

  // A service that has come back has no program.
  if (absl::IsUnavailable(response.status()) ||
      absl::IsFailedPrecondition(response.status())) {
    absl::Status lost = absl::UnavailableError(
        absl::StrCat("lost the kernel service: ", response.status().message()));
    {
      const absl::MutexLock lock(mutex_);
      failure_ = lost;
    }
    on_failure_(lost);
    return lost;
  }
  TENON_RETURN_IF_ERROR(response.status());
  if (learner_) {
    const absl::Status learnt = learner_->Observe(response->sizes());
    LOG_IF(WARNING, !learnt.ok()) << "No new layout: " << learnt.message();
  }
  return std::move(*response->mutable_outputs());
}

}  // namespace tenon::scheduler
