#ifndef TENON_KERNELS_CUDA_ATTENTION_PREFILL_ATTENTION_H_
#define TENON_KERNELS_CUDA_ATTENTION_PREFILL_ATTENTION_H_

#include <cuda_runtime_api.h>

#include "kernels/api/ops.h"
#include "kernels/cuda/tuning/tuning.h"

namespace tenon::kernels::cuda {

// Computes the rows of the chunks that have from 2 to `max_tokens` tokens. `op`
// must satisfy FitsTensorCores.
cudaError_t LaunchPrefillAttention(const AttentionOp& op,
                                   const StepShape& shape, int max_tokens,
                                   const Tuning& tuning, cudaStream_t stream);

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_ATTENTION_PREFILL_ATTENTION_H_
