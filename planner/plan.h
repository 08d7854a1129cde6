#ifndef TENON_PLANNER_PLAN_H_
#define TENON_PLANNER_PLAN_H_

#include "absl/status/statusor.h"
#include "planner/planner.pb.h"

namespace tenon::planner {

// Fuses the graph's nodes into instructions, and gives every tensor and KV page
// its place within the budget. The same request always gives the same program.
// An exported graph gets an ExportedProgram instead.
//
// Errors:
//   InvalidArgument: the graph, the device or the options are malformed.
//   ResourceExhausted: the model does not fit; the message has the sizes and a
//     remedy.
absl::StatusOr<v1::PlanResponse> Plan(const v1::PlanRequest& request);

}  // namespace tenon::planner

#endif  // TENON_PLANNER_PLAN_H_
