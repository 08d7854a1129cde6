// For one KV head, the queries of a chunk are numbered by token and then by
// head within the group. A block takes a tile of kTileQueries of them, so the
// heads of a group share each page that it fetches.

#include <algorithm>
#include <cstdint>

#include "kernels/cuda/attention_plan.h"
#include "kernels/cuda/elements.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/prefill_attention.h"
#include "kernels/cuda/ptx.cuh"
#include "kernels/cuda/warp_attention.cuh"

namespace tenon::kernels::cuda {
namespace {

constexpr int kWarps = 4;
constexpr int kThreads = kWarps * kWarpSize;
constexpr int kTileQueries = kWarps * kWarpQueries;
// Each warp fetches one page of a stage. Two stages take turns.
constexpr int kStageTokens = kWarps * kPageSize;

struct Tile {
  // Null if the block has nothing to do.
  const SequenceChunk* chunk;
  int first_query;
};

// Finds a block's tile in a ragged batch without a search or a table. The first
// `num_chunks` tickets are for the last tile of each chunk. Every other tile is
// full, so it holds exactly one query whose number in the whole batch is a
// multiple of kTileQueries: the other tickets are for those, from the end, so
// that a chunk's longest contexts start first.
__device__ Tile FindTile(const StepBuffers& step, int ticket, int num_tickets,
                         int num_chunks, int group) {
  const bool wants_last = ticket < num_chunks;
  const int batch_query = (num_tickets - 1 - ticket) * kTileQueries;
  const SequenceChunk& chunk = wants_last
                                   ? step.packet->chunks()[ticket]
                                   : step.ChunkOfRow(batch_query / group);
  if (chunk.num_tokens == 1) return {};
  const int last = (chunk.num_tokens * group - 1) / kTileQueries;
  if (wants_last) return {&chunk, last * kTileQueries};
  const int index = (batch_query - chunk.first_row * group) / kTileQueries;
  if (index == last) return {};
  return {&chunk, index * kTileQueries};
}

template <typename T, int kHeadSize>
__global__ __launch_bounds__(kThreads) void Prefill(AttentionOp op,
                                                    int num_chunks, int group) {
  using Attention = WarpAttention<T, kHeadSize>;
  const int kv_heads = op.cache.num_kv_heads;
  const int kv_head = blockIdx.x % kv_heads;
  const Tile tile = FindTile(op.step, blockIdx.x / kv_heads,
                             gridDim.x / kv_heads, num_chunks, group);
  if (tile.chunk == nullptr) return;

  const int first_row = tile.chunk->first_row;
  const int first_position = tile.chunk->first_position;
  const int num_queries = tile.chunk->num_tokens * group;
  const int32_t* page_table = op.step.PageTable(tile.chunk->slot);
  // Past the chunk's end, a tile repeats the last query and stores nothing.
  const auto clamped = [&](int query) {
    return std::min(query, num_queries - 1);
  };
  const auto position_of = [&](int query) {
    return first_position + clamped(query) / group;
  };
  const auto first_key_of = [&](int query) {
    return op.rules.FirstKey(position_of(query));
  };
  const auto end_key_of = [&](int query) {
    return op.rules.EndKey(position_of(query), *tile.chunk);
  };
  const auto vector_of = [&](const Matrix& matrix, int query) {
    return RowOf<T>(matrix, first_row + query / group) +
           FlatIndex3(kv_head, query % group, 0, group, kHeadSize);
  };

  const int warp = threadIdx.x / kWarpSize;
  const int context = end_key_of(tile.first_query + kTileQueries - 1);
  const int first_stage = first_key_of(tile.first_query) / kStageTokens;
  const auto pages_of = [](int stage) {
    return DynamicShared<typename Attention::Page>() + stage % 2 * kWarps;
  };
  const auto fetch = [&](int stage) {
    pages_of(stage)[warp].Fetch(op.cache, page_table, kv_head,
                                FlatIndex2(stage, warp, kWarps), context);
    CommitCopies();
  };
  fetch(first_stage);

  const int warp_query = tile.first_query + warp * kWarpQueries;
  Attention attention(op);
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const int query = clamped(warp_query + Attention::QueryIndex(i));
    attention.SetQuery(i, vector_of(op.queries, query), first_key_of(query),
                       end_key_of(query));
  }

  const int warp_context = end_key_of(warp_query + kWarpQueries - 1);
  const int num_stages = CeilDiv(context, kStageTokens);
  for (int stage = first_stage; stage < num_stages; ++stage) {
    WaitForCopies<0>();
    // This stage has arrived, and no warp still reads the one before.
    __syncthreads();
    if (stage + 1 < num_stages) fetch(stage + 1);
    if (stage * kStageTokens < warp_context) {
      attention.template Attend<kWarps>(pages_of(stage), stage * kStageTokens);
    }
  }
  attention.Finish();

#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const int query = warp_query + Attention::QueryIndex(i);
    if (query >= num_queries) continue;
    T* output = vector_of(op.output, query);
    attention.ForEachOutputPair(i, [&](int element, float x, float y) {
      Store<2>({x, y}, output + element);
    });
  }
}

}  // namespace

cudaError_t LaunchPrefillAttention(const AttentionOp& op,
                                   const StepShape& shape,
                                   cudaStream_t stream) {
  const int group = GroupSize(op);
  const int64_t tickets =
      shape.num_chunks +
      CeilDiv(int64_t{shape.num_tokens} * group, kTileQueries);
  if (tickets * kTileQueries > INT32_MAX) return cudaErrorInvalidConfiguration;
  return ForTypeAndHeadSize(op.cache, [&]<typename T, int kHeadSize>() {
    constexpr size_t kBytes = 2 * kWarps * sizeof(SharedPage<T, kHeadSize>);
    static_assert(kBytes <= kMaxSharedBytes);
    const Grid grid = {.blocks = tickets * op.cache.num_kv_heads,
                       .threads = kThreads,
                       .dynamic_shared_bytes = kBytes};
    return LaunchKernel(Prefill<T, kHeadSize>, grid, stream, op,
                        shape.num_chunks, group);
  });
}

}  // namespace tenon::kernels::cuda
