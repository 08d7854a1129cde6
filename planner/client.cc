#include "planner/client.h"

#include <chrono>
#include <stop_token>
#include <utility>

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

absl::StatusOr<ir::Layout> RequestLayout(const RpcChannel& channel,
                                         const ir::Layout& sizes,
                                         const std::stop_token& stop) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() +
                       std::chrono::seconds(10));
  const std::stop_callback cancel(stop, [&context] { context.TryCancel(); });
  v1::PlanLayoutRequest request;
  *request.mutable_layout() = sizes;
  v1::PlanLayoutResponse response;
  TENON_RETURN_IF_ERROR(FromGrpc(
      v1::Planner::Stub(channel).PlanLayout(&context, request, &response)));
  return std::move(*response.mutable_layout());
}

}  // namespace tenon::planner
