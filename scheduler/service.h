#ifndef TENON_SCHEDULER_SERVICE_H_
#define TENON_SCHEDULER_SERVICE_H_

#include <functional>
#include <memory>

#include "absl/status/status.h"
#include "common/ir.h"
#include "common/rpc.h"
#include "kernels/client.h"
#include "scheduler/options.h"

namespace tenon::scheduler {

// The Scheduler service of scheduler.proto, for a program with `limits` that is
// loaded behind `steps`. `on_failure` runs once, on another thread, if that
// stream breaks; the service then refuses every call.
RpcService MakeService(const ir::StepLimits& limits,
                       const SchedulerOptions& options,
                       std::unique_ptr<kernels::StepStream> steps,
                       std::function<void(absl::Status)> on_failure);

}  // namespace tenon::scheduler

#endif  // TENON_SCHEDULER_SERVICE_H_
