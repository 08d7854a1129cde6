#ifndef TENON_KERNELS_CUDA_MATMUL_GROUPED_MATMUL_H_
#define TENON_KERNELS_CUDA_MATMUL_GROUPED_MATMUL_H_

#include <cuda_runtime_api.h>

#include "kernels/api/expert_ops.h"
#include "kernels/cuda/tuning/tuning.h"

namespace tenon::kernels::cuda {

// On tensor cores wherever the types and sizes allow. It is batch-invariant.
cudaError_t Launch(const GroupedMatMulOp& op, const StepShape& shape,
                   const Tuning& tuning, cudaStream_t stream);

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_MATMUL_GROUPED_MATMUL_H_
