// Turns a Program's instructions into ops on device memory. A Program arrives
// over RPC, so nothing in it is trusted: what is bound here cannot reach
// outside its region, whatever the step.

#ifndef TENON_KERNELS_PROGRAM_BINDER_H_
#define TENON_KERNELS_PROGRAM_BINDER_H_

#include <vector>

#include "absl/status/statusor.h"
#include "common/ir.h"
#include "kernels/ops.h"
#include "kernels/tensor_binder.h"

namespace tenon::kernels {

// Returns the ops of one step: BeginStepOp, the instructions, then SampleOp.
// Fails with InvalidArgument, naming the instruction.
absl::StatusOr<std::vector<Op>> BindInstructions(const TensorBinder& tensors);

// The op for a description, with its pointers left null.
absl::StatusOr<MatMulOp> DescribedMatMul(
    const ir::MatMulDescription& description, const ir::StepLimits& limits);

}  // namespace tenon::kernels

#endif  // TENON_KERNELS_PROGRAM_BINDER_H_
