#ifndef TENON_PLANNER_EXPORTED_PLAN_EXPORTED_H_
#define TENON_PLANNER_EXPORTED_PLAN_EXPORTED_H_

#include "absl/status/statusor.h"
#include "planner/planner.pb.h"

namespace tenon::planner::exported {

// What planner::Plan does for a graph of KIND_EXPORTED, once it has checked the
// device and the options. Besides Plan's errors, it fails with InvalidArgument
// if the graph writes to a weight or calls operators that are not declared.
absl::StatusOr<v1::PlanResponse> PlanExported(const v1::PlanRequest& request);

}  // namespace tenon::planner::exported

#endif  // TENON_PLANNER_EXPORTED_PLAN_EXPORTED_H_
