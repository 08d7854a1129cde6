// The weight is the larger input of MultiplyAdd, so one takes a band of 16
// columns of the result and a tile of 8 rows. Four neighbouring lanes each
// decode a chunk of the same weight row. That is not the order that MultiplyAdd
// gives to k, but both of its inputs are loaded alike. A block's warps take
// turns along k, and their sums are added in a fixed order.
//
// In a grouped matmul, a block's rows all belong to one expert. The host does
// not know how many each has, so it launches the most blocks that can be
// needed.

#include <algorithm>
#include <cstdint>

#include "common/base/index.h"
#include "kernels/cuda/common/activation.cuh"
#include "kernels/cuda/common/elements.cuh"
#include "kernels/cuda/common/launch.cuh"
#include "kernels/cuda/common/ptx.cuh"
#include "kernels/cuda/common/quantized_matrix.cuh"
#include "kernels/cuda/common/reduce.cuh"
#include "kernels/cuda/matmul/chunk_decoder.cuh"
#include "kernels/cuda/matmul/dense_chunks.cuh"
#include "kernels/cuda/matmul/weight_only_matmul.h"
#include "kernels/cuda/tuning/for_tile.cuh"
#include "kernels/cuda/tuning/table.h"

namespace tenon::kernels::cuda {
namespace {

constexpr int kTileRows = kWeightOnlyTileRows;

// With several tiles, loading the activations costs more than loading the
// weights, so two bands share them.
__host__ __device__ constexpr int BandsFor(int tiles) {
  return tiles == 1 ? 1 : 2;
}

// The threads that share a multiprocessor, which bounds their registers.
constexpr int ThreadsTogether(int tiles) {
  if (tiles == 1) return 768;
  return tiles <= 4 ? 512 : 256;
}

struct Task {
  QuantizedMatrix weight;
  Matrix input;
  Matrix output;
  // Optional: it receives activation(a band's first half) * its second half.
  Matrix gated;
  const void* bias;
  DType bias_dtype;
  Activation activation;
  int rows;
  int row_blocks;
  // A band is two runs of 8 columns. These are the distances between bands, and
  // between a band's runs.
  int band_stride;
  int half_stride;
  // Its `ends` is null for a plain matmul.
  GroupedMatMulOp groups;
  // Between the experts' weights.
  int expert_stride;
};

// What one block multiplies.
struct RowBlock {
  int expert;
  int first_row;
  // Of all the expert's rows. A spare block has none.
  int end_row;
};

// Numbers the blocks of rows of all experts, and finds the one with `index`.
// The whole warp must call it.
template <int kBlockRows>
__device__ RowBlock FindRowBlock(const Task& task, int index) {
  const int lane = threadIdx.x % kWarpSize;
  for (int first = 0; first < task.groups.experts; first += kWarpSize) {
    GroupedMatMulOp::Group group = {};
    if (first + lane < task.groups.experts)
      group = task.groups.GroupOf(first + lane, task.rows);
    const int blocks = CeilDiv(group.count, kBlockRows);
    const int end = WarpPrefixSum(blocks);
    const int owner = WarpReduce(end <= index ? 1 : 0, Sum());
    if (owner < kWarpSize) {
      const int row = group.first + (index - end + blocks) * kBlockRows;
      return {first + owner, __shfl_sync(kAllLanes, row, owner),
              __shfl_sync(kAllLanes, group.first + group.count, owner)};
    }
    index -= __shfl_sync(kAllLanes, end, kWarpSize - 1);
  }
  return {};
}

// Finishes two elements of a row. `parts[i]` has warp i's part of the first,
// and 2 * kWarpSize further that of the second.
template <typename T, int kWarps, int kWarpStride>
__device__ void Finish(const Task& task, int expert, int64_t row,
                       int first_column, const float* parts) {
  const bool gates = task.gated.data != nullptr;
  if (gates && first_column >= task.gated.columns) return;
  float product = 1;
#pragma unroll 1
  for (int half = 0; half < 2; ++half) {
    const int column = first_column + half * task.half_stride;
    if (column >= task.output.columns) return;
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kWarps; ++i)
      sum += parts[i * kWarpStride + half * 2 * kWarpSize];
    if (task.bias != nullptr) {
      sum += LoadAs<1>(task.bias_dtype, task.bias,
                       expert * task.output.columns + column)[0];
    }
    // A gate reads the matmul's result as it is stored.
    if (gates) sum = static_cast<float>(static_cast<T>(sum));
    const float activated =
        gates && half == 1 ? sum : Activate(task.activation, sum);
    StoreAs<1>({gates ? sum : activated}, task.output.dtype, task.output.data,
               row * task.output.row_stride + column);
    product *= activated;
  }
  if (gates) RowOf<T>(task.gated, row)[first_column] = static_cast<T>(product);
}

// Blocks that read the same weights are neighbours, so that they find them in
// the L2 cache.
template <typename T, typename Format, int kTiles, int kWarps>
__global__ __launch_bounds__(
    kWarps* kWarpSize,
    ThreadsTogether(kTiles) /
        (kWarps *
         kWarpSize)) void MultiplyWeightOnly(const __grid_constant__ Task
                                                 task) {
  // The chunks of a row that a block takes at once.
  constexpr int kRoundChunks = 4 * kWarps;
  constexpr int kBands = BandsFor(kTiles);
  const int warp = threadIdx.x / kWarpSize;
  const int lane = threadIdx.x % kWarpSize;
  constexpr int kBlockRows = kTiles * kTileRows;
  const bool is_grouped = task.groups.ends != nullptr;
  RowBlock block = {.end_row = task.rows};
  int band_index = blockIdx.x;
  if (kTiles > 1 || is_grouped) {
    const int index = blockIdx.x % task.row_blocks;
    band_index /= task.row_blocks;
    block.first_row = index * kBlockRows;
    if (is_grouped) block = FindRowBlock<kBlockRows>(task, index);
    if (block.end_row == 0) return;
  }
  const int first_row = block.first_row;
  const int first_column = band_index * kBands * task.band_stride + lane / 4;
  // Spare places repeat the last column, row or chunk.
  uint32_t columns[2 * kBands];
#pragma unroll
  for (int i = 0; i < 2 * kBands; ++i) {
    columns[i] = block.expert * task.expert_stride +
                 std::min(first_column + i / 2 * task.band_stride +
                              i % 2 * task.half_stride,
                          static_cast<int>(task.output.columns) - 1);
  }
  const uint4* inputs[kTiles];
#pragma unroll
  for (int tile = 0; tile < kTiles; ++tile) {
    inputs[tile] = reinterpret_cast<const uint4*>(RowOf<T>(
        task.input,
        std::min(first_row + tile * kTileRows + lane / 4, block.end_row - 1)));
  }
  const uint32_t chunks = task.weight.chunks;
  const auto chunk_from = [&](uint32_t first) {
    return std::min(first + lane % 4, chunks - 1);
  };

  float sums[kTiles][kBands][4] = {};
  StoredChunks<Format, 2 * kBands> stored = {};
  // With one tile, there are registers for the next round's weights, which then
  // arrive during this round's arithmetic.
  constexpr bool kLoadsAhead = kTiles == 1;
  if (kLoadsAhead) stored.Load(task.weight, columns, chunk_from(4 * warp));
#pragma unroll 1
  for (uint32_t first = 4 * warp; first < chunks; first += kRoundChunks) {
    if (!kLoadsAhead) stored.Load(task.weight, columns, chunk_from(first));
    const ChunkDecoder<T, Format, 2 * kBands> decoder(
        task.weight, stored, first + lane % 4 < chunks);
    const uint32_t first_piece = chunk_from(first) * kChunkPieces;
    uint4 x[kChunkPieces][kTiles];
    const auto load_inputs = [&](int piece) {
#pragma unroll
      for (int tile = 0; tile < kTiles; ++tile)
        x[piece][tile] = (inputs[tile] + first_piece)[piece];
    };
    if constexpr (kLoadsAhead) {
      // These come from a cache, and must not queue behind the weights.
#pragma unroll
      for (int piece = 0; piece < kChunkPieces; ++piece) load_inputs(piece);
      if (first + kRoundChunks < chunks)
        stored.Load(task.weight, columns, chunk_from(first + kRoundChunks));
    }
#pragma unroll
    for (int piece = 0; piece < kChunkPieces; ++piece) {
      if (!kLoadsAhead) load_inputs(piece);
#pragma unroll
      for (int band = 0; band < kBands; ++band) {
        const uint4 upper = decoder.Piece(2 * band, piece);
        const uint4 lower = decoder.Piece(2 * band + 1, piece);
#pragma unroll
        for (int tile = 0; tile < kTiles; ++tile) {
          const uint4 b = x[piece][tile];
          float (&c)[4] = sums[tile][band];
          MultiplyAdd<T>({upper.x, lower.x, upper.y, lower.y}, b.x, b.y, c);
          MultiplyAdd<T>({upper.z, lower.z, upper.w, lower.w}, b.z, b.w, c);
        }
      }
    }
  }

  constexpr int kSums = kTiles * kBands * 4;
  __shared__ float parts[kWarps][kSums][kWarpSize];
#pragma unroll
  for (int i = 0; i < kSums; ++i)
    parts[warp][i][lane] = sums[i / 4 / kBands][i / 4 % kBands][i % 4];
  __syncthreads();
  // A lane has two rows in each tile and band, which the warps share out.
#pragma unroll 1
  for (int i = warp; i < kSums / 2; i += kWarps) {
    const int row =
        first_row + i / 2 / kBands * kTileRows + lane % 4 * 2 + i % 2;
    if (row >= block.end_row) continue;
    Finish<T, kWarps, kSums * kWarpSize>(
        task, block.expert, row,
        first_column + i / 2 % kBands * task.band_stride,
        &parts[0][i / 2 * 4 + i % 2][lane]);
  }
}

Matrix InputOf(const MatMulOp& op) {
  return {op.a.data, op.a.dtype, op.k, op.a.leading_stride};
}

// Of a plain matmul, or of all the experts of a grouped one.
Task TaskFor(const MatMulOp& op, int64_t rows) {
  const bool is_dense = op.b.encoding.is_dense();
  return {.weight = is_dense
                        ? DenseAsChunks(op.b.data, op.k)
                        : QuantizedMatrix(op.b.encoding, op.b.planes, op.k),
          .input = InputOf(op),
          .output = {op.d.data, op.d.dtype, op.n, op.d.leading_stride},
          .bias = op.bias,
          .bias_dtype = op.bias_dtype,
          .activation = op.activation,
          .rows = static_cast<int>(rows),
          .band_stride = 16,
          .half_stride = 8};
}

cudaError_t LaunchTask(const Task& task, const Encoding& encoding, int tiles,
                       WeightOnlyTile tile, cudaStream_t stream) {
  const Grid grid = {
      .blocks =
          CeilDiv(task.output.columns, 16 * BandsFor(tiles)) * task.row_blocks,
      .threads = tile.warps * kWarpSize};
  const auto launch = [&]<typename T, typename Format>() {
    return ForTile<T, kTuned.weight_only_tile, kWeightOnlyTiles>(
        tile, [&]<WeightOnlyTile kTile>() {
          return LaunchKernel(
              tiles == 1 ? MultiplyWeightOnly<T, Format, 1, kTile.warps>
                         : MultiplyWeightOnly<T, Format, kTile.rows / kTileRows,
                                              kTile.warps>,
              grid, stream, task);
        });
  };
  if (encoding.is_dense()) {
    return task.input.dtype == DType::kF16
               ? launch.operator()<__half, Dense>()
               : launch.operator()<__nv_bfloat16, Dense>();
  }
  // With 4 bits there is no time for branches, so the common encodings have
  // kernels of their own: int4, Q4_0, GPTQ's and AWQ's, and Q4_K.
  constexpr ValueCode k4Bits = ValueCode::kInt4;
  return ForHalfTypeAndFormat<
      KnownScales<k4Bits, ScaleCode::kBF16>,
      KnownScales<k4Bits, ScaleCode::kF16>,
      KnownScales<k4Bits, ScaleCode::kF16, OffsetCode::kZeroPoint>,
      KnownScales<k4Bits, ScaleCode::kTwoLevel, OffsetCode::kMinimum>>(
      task.input.dtype, encoding, launch);
}

}  // namespace

bool FitsWeightOnlyMatMul(const MatMulOp& op) {
  return (op.a.dtype == DType::kF16 || op.a.dtype == DType::kBF16) &&
         IsWide(InputOf(op)) && HasWholeChunks(op);
}

bool FitsWeightOnlyMatMul(const GroupedMatMulOp& op) {
  const WeightMatrix& weights = op.weights;
  return FitsWeightOnlyMatMul(op.PartOf(0, {}, 0, weights.rows)) &&
         (!weights.encoding.is_dense() || weights.dtype == op.input.dtype);
}

cudaError_t LaunchWeightOnlyMatMul(const MatMulOp& op,
                                   const ElementwiseOp* gate, int64_t rows,
                                   const Tuning& tuning, cudaStream_t stream) {
  const WeightOnlyTile tile = tuning.weight_only_tile;
  const int tiles = rows <= kTileRows ? 1 : tile.rows / kTileRows;
  Task task = TaskFor(op, rows);
  task.row_blocks = static_cast<int>(CeilDiv(rows, tiles * kTileRows));
  if (gate != nullptr) {
    task.gated = gate->output;
    task.activation = gate->activation;
    task.band_stride = 8;
    task.half_stride = static_cast<int>(op.n / 2);
  }
  return LaunchTask(task, op.b.encoding, tiles, tile, stream);
}

cudaError_t LaunchWeightOnlyMatMul(const GroupedMatMulOp& op, int64_t rows,
                                   const Tuning& tuning, cudaStream_t stream) {
  const WeightOnlyTile tile = tuning.weight_only_tile;
  const int tiles = rows <= int64_t{tuning.expert_small_tile_rows} * op.experts
                        ? 1
                        : tile.rows / kTileRows;
  Task task = TaskFor(op.PartOf(0, {}, 0, op.output.columns), rows);
  task.groups = op;
  task.expert_stride = static_cast<int>(op.weights.rows / op.experts);
  // Only an expert's last block of rows can be partly filled.
  task.row_blocks =
      static_cast<int>(std::min(rows, rows / (tiles * kTileRows) + op.experts));
  return LaunchTask(task, op.weights.encoding, tiles, tile, stream);
}

}  // namespace tenon::kernels::cuda
