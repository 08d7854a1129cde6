#ifndef TENON_PLANNER_CLIENT_H_
#define TENON_PLANNER_CLIENT_H_

#include <stop_token>

#include "absl/status/statusor.h"
#include "common/exported.pb.h"
#include "common/ir.h"
#include "common/rpc.h"
#include "planner/planner.pb.h"

namespace tenon::planner {

// Calls the planner and returns its answer or its error. Services may start in
// any order, so it waits up to a minute for the planner to come up, and then
// fails with DeadlineExceeded.
absl::StatusOr<v1::PlanResponse> RequestPlan(const RpcChannel& channel,
                                             const v1::PlanRequest& request);

// Gives offsets to slots whose sizes were learnt. It does not wait for a
// planner that is down, and fails with Cancelled as soon as a stop is
// requested.
absl::StatusOr<ir::Layout> RequestLayout(const RpcChannel& channel,
                                         const ir::Layout& sizes,
                                         const std::stop_token& stop = {});

}  // namespace tenon::planner

#endif  // TENON_PLANNER_CLIENT_H_
