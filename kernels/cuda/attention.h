#ifndef TENON_KERNELS_CUDA_ATTENTION_H_
#define TENON_KERNELS_CUDA_ATTENTION_H_

#include <cuda_runtime_api.h>

#include <memory>

#include "absl/status/statusor.h"
#include "kernels/backend.h"
#include "kernels/ops.h"

namespace tenon::kernels::cuda {

// Attention on tensor cores where FitsTensorCores allows, and by the plain
// kernel elsewhere. With `deterministic`, a row's bits depend only on its own
// sequence and position, as the plain kernel's always do. `stream` must outlive
// the kernel.
absl::StatusOr<std::unique_ptr<Kernel>> PrepareAttention(const AttentionOp& op,
                                                         Workspace workspace,
                                                         int multiprocessors,
                                                         bool deterministic,
                                                         cudaStream_t stream);

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_ATTENTION_H_
