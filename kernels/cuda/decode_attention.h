#ifndef TENON_KERNELS_CUDA_DECODE_ATTENTION_H_
#define TENON_KERNELS_CUDA_DECODE_ATTENTION_H_

#include <cuda_runtime_api.h>

#include "kernels/ops.h"

namespace tenon::kernels::cuda {

// Computes the rows of the chunks that have one token, dividing each context
// among at most `splits` blocks. `op` must satisfy FitsTensorCores, and
// `scratch` have room for DecodeScratchBytes. The launch does not depend on the
// lengths of the contexts.
cudaError_t LaunchDecodeAttention(const AttentionOp& op, const StepShape& shape,
                                  int splits, void* scratch,
                                  cudaStream_t stream);

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_DECODE_ATTENTION_H_
