#ifndef TENON_SCHEDULER_EXPORTED_SERVICE_H_
#define TENON_SCHEDULER_EXPORTED_SERVICE_H_

#include <functional>

#include "absl/status/status.h"
#include "common/exported.pb.h"
#include "common/ir.h"
#include "common/rpc.h"
#include "scheduler/options.h"

namespace tenon::scheduler {

// The Scheduler service of scheduler.proto, for an exported program that is
// loaded behind `kernels`. `on_failure` runs once, on another thread, if a run
// finds that service lost.
RpcService MakeExportedService(const ir::ExportedProgram& program,
                               const SchedulerOptions& options,
                               RpcChannel planner, RpcChannel kernels,
                               std::function<void(absl::Status)> on_failure);

}  // namespace tenon::scheduler

#endif  // TENON_SCHEDULER_EXPORTED_SERVICE_H_
