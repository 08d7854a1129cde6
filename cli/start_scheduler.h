#ifndef TENON_CLI_START_SCHEDULER_H_
#define TENON_CLI_START_SCHEDULER_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "common/rpc.h"
#include "models/safetensors.h"
#include "planner/planner.pb.h"
#include "scheduler/options.h"

namespace tenon::cli {

struct SchedulerSetup {
  int64_t max_header_bytes = models::kMaxSafetensorsHeaderBytes;
  planner::v1::PlanOptions plan;
  scheduler::SchedulerOptions options;
};

// Loads the checkpoint in `folder` through the two other services, and starts a
// scheduler for it. Losing a kernel service of this process calls Fail.
absl::StatusOr<RpcService> StartScheduler(const std::string& folder,
                                          const SchedulerSetup& setup,
                                          const RpcChannel& planner,
                                          const RpcChannel& kernels);

}  // namespace tenon::cli

#endif  // TENON_CLI_START_SCHEDULER_H_
