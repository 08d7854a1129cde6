// The first half of a gated MLP in one launch: the joined gate and up matmul,
// and activation(gate) * up. cuBLASLt has no such epilogue.

#ifndef TENON_KERNELS_CUDA_MATMUL_GATED_MATMUL_H_
#define TENON_KERNELS_CUDA_MATMUL_GATED_MATMUL_H_

#include <cuda_runtime_api.h>

#include "kernels/api/ops.h"
#include "kernels/cuda/tuning/tuning.h"

namespace tenon::kernels::cuda {

// Two tensor-core tiles hold this many rows.
inline constexpr int kMaxGatedRows = 16;

// Whether `gate` multiplies the two halves of the 16-bit result of a bare
// `matmul`, so that one kernel can do both for up to kMaxGatedRows rows.
bool GatesItsHalves(const MatMulOp& matmul, const ElementwiseOp& gate);

// Whether the kernel takes the type, sizes and alignments of a dense weight.
bool FitsGatedMatMul(const MatMulOp& matmul);

// Does both ops, which satisfy those two, for up to kMaxGatedRows rows.
cudaError_t LaunchGatedMatMul(const MatMulOp& matmul, const ElementwiseOp& gate,
                              int rows, GatedTile tile, cudaStream_t stream);

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_MATMUL_GATED_MATMUL_H_
