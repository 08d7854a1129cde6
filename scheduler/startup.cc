#include "scheduler/startup.h"

#include <cstdint>
#include <string>
#include <utility>

#include "absl/log/log.h"
#include "common/byte_size.h"
#include "common/status.h"
#include "kernels/client.h"
#include "planner/client.h"

namespace tenon::scheduler {

absl::StatusOr<ir::Program> PlanAndLoad(ir::Graph graph,
                                        const planner::v1::PlanOptions& options,
                                        const RpcChannel& planner,
                                        const RpcChannel& kernels) {
  planner::v1::PlanRequest request;
  *request.mutable_graph() = std::move(graph);
  *request.mutable_options() = options;
  TENON_ASSIGN_OR_RETURN(*request.mutable_device(),
                         kernels::RequestDevice(kernels));
  LOG(INFO) << "Device: " << request.device().backend() << " ("
            << request.device().name() << ")";

  TENON_ASSIGN_OR_RETURN(const planner::v1::PlanResponse plan,
                         planner::RequestPlan(planner, request));
  for (const std::string& notice : plan.notices()) LOG(WARNING) << notice;
  const ir::MemoryPlan& memory = plan.program().memory();
  const ir::StepLimits& limits = plan.program().limits();
  LOG(INFO) << "Memory: weights " << FormatByteSize(memory.weight_bytes())
            << ", working buffers "
            << FormatByteSize(memory.arena_bytes() + memory.workspace_bytes() +
                              memory.step_bytes())
            << ", KV cache " << FormatByteSize(memory.kv_cache_bytes())
            << " for " << int64_t{limits.num_pages()} * limits.page_size()
            << " tokens; context " << limits.max_sequence_length();

  TENON_RETURN_IF_ERROR(kernels::LoadProgram(kernels, plan.program()));
  return plan.program();
}

}  // namespace tenon::scheduler
