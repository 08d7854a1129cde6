#include "planner/client.h"

#include <chrono>

#include "common/rpc.h"
#include "common/status.h"
#include "grpcpp/channel.h"
#include "planner/planner.grpc.pb.h"

namespace tenon::planner {

absl::StatusOr<v1::PlanResponse> RequestPlan(const RpcChannel& channel,
                                             const v1::PlanRequest& request) {
  grpc::ClientContext context;
  context.set_wait_for_ready(true);
  context.set_deadline(std::chrono::system_clock::now() +
                       std::chrono::minutes(1));
  v1::PlanResponse response;
  absl::Status status =
      FromGrpc(v1::Planner::Stub(channel).Plan(&context, request, &response));
  if (absl::IsDeadlineExceeded(status) || absl::IsUnavailable(status)) {
    return WithContext(status, "no answer from the planner");
  }
  if (!status.ok()) return status;
  return response;
}

}  // namespace tenon::planner
