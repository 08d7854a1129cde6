#ifndef TENON_PLANNER_BUDGET_H_
#define TENON_PLANNER_BUDGET_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "common/ir.h"
#include "planner/planner.pb.h"

namespace tenon::planner {

// The stated budget, or else all that is free. ResourceExhausted if more is
// stated than is free.
absl::StatusOr<int64_t> ChooseBudget(const ir::DeviceDescription& device,
                                     const v1::PlanOptions& options);

// Gives the KV cache what the rest of `program` leaves of the budget.
//
// On entry the program has its weight and arena bytes, its KV caches, and all
// limits but num_pages; its max_sequence_length is the one wanted. This fills
// in num_pages, the rest of the memory plan and the caches' offsets. If the
// wanted length does not fit and `options` did not ask for it, it is shortened,
// and the result is a notice for the user.
//
// Fails with ResourceExhausted, the sizes and a remedy if nothing fits.
absl::StatusOr<std::optional<std::string>> SpendBudget(
    const ir::DeviceDescription& device, const v1::PlanOptions& options,
    ir::Program& program);

}  // namespace tenon::planner

#endif  // TENON_PLANNER_BUDGET_H_
