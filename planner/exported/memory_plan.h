#ifndef TENON_PLANNER_EXPORTED_MEMORY_PLAN_H_
#define TENON_PLANNER_EXPORTED_MEMORY_PLAN_H_

#include "absl/status/status.h"
#include "planner/exported/operators.h"
#include "planner/planner.pb.h"

namespace tenon::planner::exported {

// Completes `response.exported`, whose graph, constant nodes and signature are
// set: chooses the rows of a batch so that it fits the budget, lays out the
// arena and accounts for every byte. If even the graph's own bounds do not fit,
// sizes are learnt instead.
//
// Fails with ResourceExhausted, with the sizes and a remedy.
absl::Status PlanMemory(const v1::PlanRequest& request,
                        const Operators& operators, v1::PlanResponse& response);

}  // namespace tenon::planner::exported

#endif  // TENON_PLANNER_EXPORTED_MEMORY_PLAN_H_
