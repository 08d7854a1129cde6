// Chooses among the ways to multiply by a quantized weight. docs/cuda.md
// compares them.

#ifndef TENON_KERNELS_CUDA_MATMUL_QUANTIZED_MATMUL_H_
#define TENON_KERNELS_CUDA_MATMUL_QUANTIZED_MATMUL_H_

#include <cuda_runtime_api.h>

#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kernels/api/backend.h"
#include "kernels/api/ops.h"
#include "kernels/cuda/matmul/cublas_lt.h"
#include "kernels/cuda/tuning/tuning.h"

namespace tenon::kernels::cuda {

using PrepareDense = absl::FunctionRef<absl::StatusOr<std::unique_ptr<Kernel>>(
    const MatMulOp&, Workspace)>;

// With `deterministic`, one way serves every number of rows, and the kernels of
// `prepare_dense` must be batch-invariant too. The tuning and the library must
// outlive the result.
absl::StatusOr<std::unique_ptr<Kernel>> PrepareQuantizedMatMul(
    const MatMulOp& op, Workspace workspace, const Tuning& tuning,
    bool deterministic, PrepareDense prepare_dense, CublasLt& library,
    cudaStream_t stream);

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_MATMUL_QUANTIZED_MATMUL_H_
