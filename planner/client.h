#ifndef TENON_PLANNER_CLIENT_H_
#define TENON_PLANNER_CLIENT_H_

#include "absl/status/statusor.h"
#include "common/rpc.h"
#include "planner/planner.pb.h"

namespace tenon::planner {

// Calls the planner and returns its answer or its error. Services may start in
// any order, so it waits up to a minute for the planner to come up, and then
// fails with DeadlineExceeded.
absl::StatusOr<v1::PlanResponse> RequestPlan(const RpcChannel& channel,
                                             const v1::PlanRequest& request);

}  // namespace tenon::planner

#endif  // TENON_PLANNER_CLIENT_H_
