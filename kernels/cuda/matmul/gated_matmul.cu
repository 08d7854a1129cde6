// A block makes kColumns columns of the result. Their gate weights and their up
// weights are the 16 rows of one tensor-core input, so a lane ends up with both
// sums of an element. The weights go from memory straight to registers, and the
// block's warps each take a part of k.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/cuda/common/activation.cuh"
#include "kernels/cuda/common/elements.cuh"
#include "kernels/cuda/common/launch.cuh"
#include "kernels/cuda/common/ptx.cuh"
#include "kernels/cuda/common/views.h"
#include "kernels/cuda/matmul/gated_matmul.h"
#include "kernels/cuda/tuning/for_tile.cuh"
#include "kernels/cuda/tuning/table.h"

namespace tenon::kernels::cuda {
namespace {

constexpr int kColumns = 8;
// The rows of the step that one MultiplyAdd takes.
constexpr int kTileRows = 8;
// Four lanes load this many consecutive elements of a row. That is not the
// order that MultiplyAdd gives to k, but both of its inputs are loaded alike.
constexpr int kStepDepth = 4 * kWide;

template <typename T, int kTiles, int kWarps, int kBatch>
__global__ __launch_bounds__(kWarps* kWarpSize) void MultiplyAndGate(
    const __grid_constant__ MatMulOp matmul,
    const __grid_constant__ ElementwiseOp gate, int rows) {
  const int warp = threadIdx.x / kWarpSize;
  const int lane = threadIdx.x % kWarpSize;
  const int64_t column = FlatIndex2(int64_t{blockIdx.x}, lane / 4, kColumns);
  const auto weights_of = [&](const Matrix& half) {
    const int64_t first =
        static_cast<T*>(half.data) - static_cast<T*>(matmul.d.data);
    return static_cast<const T*>(matmul.b.data) + (first + column) * matmul.k +
           lane % 4 * kWide;
  };
  const T* gate_weights = weights_of(gate.input);
  const T* up_weights = weights_of(gate.operand);
  const T* inputs[kTiles];
#pragma unroll
  for (int tile = 0; tile < kTiles; ++tile) {
    // Spare places repeat the last row.
    const int row = std::min(tile * kTileRows + lane / 4, rows - 1);
    inputs[tile] = static_cast<const T*>(matmul.a.data) +
                   row * matmul.a.leading_stride + lane % 4 * kWide;
  }

  float sums[kTiles][4] = {};
  // Loading several steps before using any keeps the memory busy.
  const auto multiply = [&]<int kSteps>(int depth) {
    uint4 gates[kSteps];
    uint4 ups[kSteps];
#pragma unroll
    for (int i = 0; i < kSteps; ++i) {
      gates[i] = LoadOnce(gate_weights + depth + i * kStepDepth);
      ups[i] = LoadOnce(up_weights + depth + i * kStepDepth);
    }
#pragma unroll
    for (int i = 0; i < kSteps; ++i) {
#pragma unroll
      for (int tile = 0; tile < kTiles; ++tile) {
        const uint4 x = *reinterpret_cast<const uint4*>(inputs[tile] + depth +
                                                        i * kStepDepth);
        MultiplyAdd<T>({gates[i].x, ups[i].x, gates[i].y, ups[i].y}, x.x, x.y,
                       sums[tile]);
        MultiplyAdd<T>({gates[i].z, ups[i].z, gates[i].w, ups[i].w}, x.z, x.w,
                       sums[tile]);
      }
    }
  };
  const int steps = static_cast<int>(matmul.k / kStepDepth);
  const int end = (warp + 1) * steps / kWarps * kStepDepth;
  int depth = warp * steps / kWarps * kStepDepth;
#pragma unroll 1
  for (; depth + kBatch * kStepDepth <= end; depth += kBatch * kStepDepth)
    multiply.template operator()<kBatch>(depth);
#pragma unroll 1
  for (; depth < end; depth += kStepDepth)
    multiply.template operator()<1>(depth);

  __shared__ float of_warp[kTiles][kWarps][4][kWarpSize];
#pragma unroll
  for (int i = 0; i < 4 * kTiles; ++i)
    of_warp[i / 4][warp][i % 4][lane] = sums[i / 4][i % 4];
  __syncthreads();

  // Each warp finishes one of the two rows that a lane has in a tile.
  static_assert(2 * kTiles <= kWarps);
  const int tile = warp / 2;
  const int row = tile * kTileRows + lane % 4 * 2 + warp % 2;
  if (row >= rows) return;
  const auto finish = [&](int value, const Matrix& half) {
    float total = 0;
#pragma unroll
    for (int i = 0; i < kWarps; ++i) total += of_warp[tile][i][value][lane];
    const auto rounded = static_cast<T>(total);
    RowOf<T>(half, row)[column] = rounded;
    return static_cast<float>(rounded);
  };
  const float activated =
      Activate(gate.activation, finish(warp % 2, gate.input));
  RowOf<T>(gate.output, row)[column] =
      static_cast<T>(activated * finish(2 + warp % 2, gate.operand));
}

}  // namespace

bool GatesItsHalves(const MatMulOp& matmul, const ElementwiseOp& gate) {
  const DType dtype = matmul.d.dtype;
  const int64_t columns = gate.output.columns;
  const Matrix input = {matmul.a.data, dtype, matmul.k,
                        matmul.a.leading_stride};
  const Matrix left = {matmul.d.data, dtype, columns, matmul.d.leading_stride};
  Matrix right = left;
  right.data = static_cast<std::byte*>(left.data) + columns * SizeOf(dtype);
  const bool is_plain_matmul =
      matmul.batch == 1 && matmul.bias == nullptr &&
      matmul.activation.kind == ActivationKind::kIdentity &&
      matmul.a.layout == MatrixLayout::kRowMajor &&
      matmul.b.layout == MatrixLayout::kWeight && matmul.a.dtype == dtype;
  const bool gates_its_halves =
      gate.combine == ElementwiseOp::Combine::kTimes &&
      gate.rows.source == matmul.m.source && gate.rows.max == matmul.m.max &&
      matmul.n == 2 * columns && IsSameView(gate.input, left) &&
      IsSameView(gate.operand, right);
  return is_plain_matmul && gates_its_halves &&
         (dtype == DType::kF16 || dtype == DType::kBF16) &&
         !Overlap(input, gate.output,
                  std::min<int64_t>(matmul.m.max, kMaxGatedRows));
}

bool FitsGatedMatMul(const MatMulOp& matmul) {
  const Matrix input = {matmul.a.data, matmul.a.dtype, matmul.k,
                        matmul.a.leading_stride};
  return matmul.b.dtype == input.dtype && matmul.n % (2 * kColumns) == 0 &&
         matmul.k % kStepDepth == 0 && AreWide(input, matmul.b.data);
}

cudaError_t LaunchGatedMatMul(const MatMulOp& matmul, const ElementwiseOp& gate,
                              int rows, GatedTile tile, cudaStream_t stream) {
  static_assert(kMaxGatedRows == 2 * kTileRows);
  if (rows == 0) return cudaSuccess;
  const auto launch = [&]<typename T>() {
    return ForTile<T, kTuned.gated_tile, kGatedTiles>(
        tile, [&]<GatedTile kTile>() {
          return LaunchKernel(
              rows <= kTileRows
                  ? MultiplyAndGate<T, 1, kTile.warps, kTile.loads>
                  : MultiplyAndGate<T, 2, kTile.warps, kTile.loads>,
              {.blocks = gate.output.columns / kColumns,
               .threads = kTile.warps * kWarpSize},
              stream, matmul, gate, rows);
        });
  };
  return matmul.d.dtype == DType::kF16 ? launch.operator()<__half>()
                                       : launch.operator()<__nv_bfloat16>();
}

}  // namespace tenon::kernels::cuda
