// A matmul that decodes its quantized weight on the way from memory to the
// tensor cores. A row's sums have one order, among any number of rows.

#ifndef TENON_KERNELS_CUDA_MATMUL_WEIGHT_ONLY_MATMUL_H_
#define TENON_KERNELS_CUDA_MATMUL_WEIGHT_ONLY_MATMUL_H_

#include <cuda_runtime_api.h>

#include <cstdint>

#include "kernels/api/expert_ops.h"
#include "kernels/api/ops.h"
#include "kernels/cuda/tuning/tuning.h"

namespace tenon::kernels::cuda {

// The most rows of its smaller kernel. The larger one decodes the weight once
// for every WeightOnlyTile::rows.
inline constexpr int kWeightOnlyTileRows = 8;

// Whether a is aligned fp16 or bf16, and the weight's rows are whole chunks.
// `op` has one row-major a.
bool FitsWeightOnlyMatMul(const MatMulOp& op);

// With a `gate`, which must satisfy GatesItsHalves, it does both ops.
cudaError_t LaunchWeightOnlyMatMul(const MatMulOp& op,
                                   const ElementwiseOp* gate, int64_t rows,
                                   const Tuning& tuning, cudaStream_t stream);

// The same for all experts at once, whose weights may also be dense.
bool FitsWeightOnlyMatMul(const GroupedMatMulOp& op);
cudaError_t LaunchWeightOnlyMatMul(const GroupedMatMulOp& op, int64_t rows,
                                   const Tuning& tuning, cudaStream_t stream);

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_MATMUL_WEIGHT_ONLY_MATMUL_H_
