// A block takes one tile of queries through all of its context.

#include "kernels/cuda/attention/attention_plan.h"
#include "kernels/cuda/attention/prefill_attention.h"
#include "kernels/cuda/attention/query_tile.cuh"
#include "kernels/cuda/attention/warp_attention.cuh"
#include "kernels/cuda/common/elements.cuh"
#include "kernels/cuda/common/launch.cuh"
#include "kernels/cuda/tuning/for_tile.cuh"
#include "kernels/cuda/tuning/table.h"

namespace tenon::kernels::cuda {
namespace {

template <typename T, int kHeadSize>
using Tile = QueryTile<T, kHeadSize, /*kMaxSliceSize=*/256>;

// kBlocks share a multiprocessor, which bounds their registers.
template <typename T, int kHeadSize, int kBlocks>
__global__ __launch_bounds__(kTileThreads, kBlocks) void Prefill(
    const __grid_constant__ AttentionOp op, int num_chunks, int group,
    int max_tokens) {
  const TilePlace place =
      FindTile<Tile<T, kHeadSize>::kQueries>(op, num_chunks, group);
  if (place.chunk == nullptr || place.chunk->num_tokens == 1 ||
      place.chunk->num_tokens > max_tokens)
    return;
  const Tile<T, kHeadSize> tile(op, place, group);
  const auto attention = tile.Attend(tile.first_key(), tile.end_key());
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    if (!tile.Exists(i)) continue;
    WithType(op.output.dtype, [&]<typename U>() {
      U* output = tile.template VectorOf<U>(op.output, i);
      attention.ForEachOutputPair(i, [&](int element, float x, float y) {
        Store<2>({x, y}, output + element);
      });
    });
  }
}

}  // namespace

cudaError_t LaunchPrefillAttention(const AttentionOp& op,
                                   const StepShape& shape, int max_tokens,
                                   const Tuning& tuning, cudaStream_t stream) {
  return ForTypeAndHeadSize(op, [&]<typename T, int kHeadSize>() {
    const auto launch = [&]<int kBlocks>() {
      return LaunchKernel(Prefill<T, kHeadSize, kBlocks>,
                          Tile<T, kHeadSize>::GridFor(op, shape), stream, op,
                          shape.num_chunks, GroupSize(op), max_tokens);
    };
    if constexpr (kHeadSize <= 64) {
      return ForTile<T, kTuned.prefill_blocks_64, kPrefillBlocks64>(
          tuning.prefill_blocks_64, launch);
    } else if constexpr (kHeadSize <= 128) {
      return ForTile<T, kTuned.prefill_blocks_128, kPrefillBlocks128>(
          tuning.prefill_blocks_128, launch);
    } else {
      return launch.template operator()<2>();
    }
  });
}

}  // namespace tenon::kernels::cuda
