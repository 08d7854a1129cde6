#include <algorithm>

#include "common/base/index.h"
#include "kernels/cuda/attention/hopper/tile_list.h"
#include "kernels/cuda/common/launch.cuh"

namespace tenon::kernels::cuda {
namespace {

constexpr int kThreads = 256;

// One block does it all. The order of equally costly tiles varies from run to
// run, which changes no result.
__global__ __launch_bounds__(kThreads) void ListTiles(
    const __grid_constant__ StepBuffers step, int table_offset, int min_tokens,
    int tile_queries, TileList* list) {
  __shared__ int size;
  if (threadIdx.x == 0) size = 0;
  __syncthreads();
  const auto for_each_long_chunk = [&](auto visit) {
    for (int i = threadIdx.x; i < step.packet->num_chunks; i += kThreads) {
      const SequenceChunk& chunk = step.packet->chunks()[i];
      if (chunk.num_tokens >= min_tokens)
        visit(chunk, CeilDiv(chunk.num_tokens, tile_queries));
    }
  };
  int own_tiles = 0;
  for_each_long_chunk([&](const SequenceChunk&, int n) { own_tiles += n; });
  int place = own_tiles == 0 ? 0 : atomicAdd(&size, own_tiles);
  __syncthreads();

  ListedTile* const unsorted = list->tiles() + size;
  for_each_long_chunk([&](const SequenceChunk& chunk, int tiles) {
    for (int index = 0; index < tiles; ++index) {
      unsorted[place++] = {
          .index = index,
          .first_row = chunk.first_row,
          .num_tokens = chunk.num_tokens,
          .context = chunk.first_position + chunk.num_tokens,
          .first_entry = chunk.slot * step.entries_per_slot + table_offset,
          .keys = chunk.first_position +
                  std::min((index + 1) * tile_queries, chunk.num_tokens)};
    }
  });
  __syncthreads();

  // A step has few tiles, so each finds its rank by counting.
  for (int i = threadIdx.x; i < size; i += kThreads) {
    const ListedTile tile = unsorted[i];
    int rank = 0;
    for (int j = 0; j < size; ++j)
      rank += unsorted[j].keys + (j < i ? 1 : 0) > tile.keys ? 1 : 0;
    list->tiles()[rank] = tile;
  }
  if (threadIdx.x == 0) list->size = size;
}

}  // namespace

cudaError_t LaunchListTiles(const AttentionOp& op, int min_tokens,
                            int tile_queries, TileList* list,
                            cudaStream_t stream) {
  return LaunchKernel(ListTiles, {.blocks = 1, .threads = kThreads}, stream,
                      op.step, op.cache.table.first_entry, min_tokens,
                      tile_queries, list);
}

}  // namespace tenon::kernels::cuda
