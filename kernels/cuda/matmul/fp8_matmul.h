#ifndef TENON_KERNELS_CUDA_MATMUL_FP8_MATMUL_H_
#define TENON_KERNELS_CUDA_MATMUL_FP8_MATMUL_H_

#include <cuda_runtime_api.h>

#include <memory>

#include "absl/status/statusor.h"
#include "kernels/api/backend.h"
#include "kernels/api/ops.h"
#include "kernels/cuda/matmul/cublas_lt.h"
#include "kernels/cuda/tuning/tuning.h"

namespace tenon::kernels::cuda {

// A matmul that rounds its activations to FP8 too, so that cuBLASLt can use FP8
// tensor cores. Few rows still take the weight-only kernel, which `op` must
// fit. The tuning and the library must outlive the result.
//
// Null unless the weight is FP8 with a scale for each row or each 128 columns,
// and the library has an algorithm for that on this card. It documents those
// scales for compute capability 9.0.
absl::StatusOr<std::unique_ptr<Kernel>> PrepareFp8MatMul(const MatMulOp& op,
                                                         Workspace workspace,
                                                         const Tuning& tuning,
                                                         CublasLt& library,
                                                         cudaStream_t stream);

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_MATMUL_FP8_MATMUL_H_
