#include <cstdint>

#include "kernels/cuda/common/elements.cuh"
#include "kernels/cuda/common/launch.cuh"
#include "kernels/cuda/common/quantized_matrix.cuh"
#include "kernels/cuda/matmul/dense_chunks.cuh"
#include "kernels/cuda/matmul/grouped_matmul.h"
#include "kernels/cuda/matmul/weight_only_matmul.h"

namespace tenon::kernels::cuda {
namespace {

// The first expert whose rows end after `row`, or else the last.
__device__ int ExpertOf(const GroupedMatMulOp& op, int row) {
  int low = 0;
  for (int high = op.experts - 1; low < high;) {
    const int middle = (low + high) / 2;
    if (op.ends[middle] > row) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

// For fp32 and for odd sizes: a thread for each element of the output.
__global__ void MultiplyGroups(const __grid_constant__ GroupedMatMulOp op,
                               const __grid_constant__ QuantizedMatrix codes) {
  const int row = blockIdx.x;
  const int expert = ExpertOf(op, row);
  const WeightMatrix& weights = op.weights;
  const bool is_dense = weights.encoding.values == ValueCode::kDense;
  const Matrix dense = {weights.data, weights.dtype, weights.columns,
                        weights.columns};
  const int depth = weights.columns;
  ForEachColumn<1>(op.output.columns, [&](int64_t column) {
    const int64_t weight_row = weights.rows / op.experts * expert + column;
    float sum = 0;
    for (int first = 0; first < depth; first += 4) {
      const Floats<4> quad =
          is_dense ? Floats<4>() : codes.QuadAt(weight_row, first);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (first + i >= depth) continue;
        sum = fmaf(Get(op.input, row, first + i),
                   is_dense ? Get(dense, weight_row, first + i) : quad[i], sum);
      }
    }
    if (op.bias != nullptr) {
      sum += LoadAs<1>(op.output.dtype, op.bias,
                       expert * op.output.columns + column)[0];
    }
    Set(op.output, row, column, sum);
  });
}

}  // namespace

cudaError_t Launch(const GroupedMatMulOp& op, const StepShape& shape,
                   const Tuning& tuning, cudaStream_t stream) {
  const int64_t rows = op.rows.In(shape);
  if (FitsWeightOnlyMatMul(op))
    return LaunchWeightOnlyMatMul(op, rows, tuning, stream);
  const WeightMatrix& weights = op.weights;
  return LaunchKernel(
      MultiplyGroups, RowGrid(rows, op.output.columns, 1), stream, op,
      weights.encoding.is_dense()
          ? DenseAsChunks(weights.data, weights.columns)
          : QuantizedMatrix(weights.encoding, weights.planes, weights.columns));
}

}  // namespace tenon::kernels::cuda
