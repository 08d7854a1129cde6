#ifndef TENON_SCHEDULER_EXPORTED_SERVICE_H_
#define TENON_SCHEDULER_EXPORTED_SERVICE_H_

#include "common/exported.pb.h"
#include "common/ir.h"
#include "common/rpc.h"
#include "scheduler/options.h"

namespace tenon::scheduler {

// The Scheduler service of scheduler.proto, for an exported program that is
// loaded behind `kernels`. It has a ServiceState.
RpcService MakeExportedService(const ir::ExportedProgram& program,
                               const SchedulerOptions& options,
                               RpcChannel planner, RpcChannel kernels);

}  // namespace tenon::scheduler

#endif  // TENON_SCHEDULER_EXPORTED_SERVICE_H_
