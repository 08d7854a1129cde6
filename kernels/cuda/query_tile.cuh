// How a block attends with a tile of queries. For one KV head, the queries of a
// chunk are numbered by token and then by head within the group. A tile is
// kTileQueries of them, so the heads of a group share each page that is
// fetched.

#ifndef TENON_KERNELS_CUDA_QUERY_TILE_CUH_
#define TENON_KERNELS_CUDA_QUERY_TILE_CUH_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/cuda/attention_plan.h"
#include "kernels/cuda/elements.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/ptx.cuh"
#include "kernels/cuda/warp_attention.cuh"

namespace tenon::kernels::cuda {

inline constexpr int kTileWarps = 4;
inline constexpr int kTileThreads = kTileWarps * kWarpSize;
inline constexpr int kTileQueries = kTileWarps * kWarpQueries;
// Each warp fetches one page of a stage. Two stages take turns.
inline constexpr int kStageTokens = kTileWarps * kPageSize;

struct TilePlace {
  // Null if the block has nothing to do.
  const SequenceChunk* chunk;
  int first_query;
};

// Finds the tile of a block of TileGrid in a ragged batch, without a search or
// a table. The first `num_chunks` tickets are for the last tile of each chunk.
// Every other tile is full, so it holds exactly one query whose number in the
// whole batch is a multiple of kTileQueries: the other tickets are for those,
// from the end, so that a chunk's longest contexts start first.
__device__ inline TilePlace FindTile(const AttentionOp& op, int num_chunks,
                                     int group) {
  const int ticket = blockIdx.x / op.cache.num_kv_heads;
  const int num_tickets = gridDim.x / op.cache.num_kv_heads;
  const bool wants_last = ticket < num_chunks;
  const int batch_query = (num_tickets - 1 - ticket) * kTileQueries;
  const SequenceChunk& chunk = wants_last
                                   ? op.step.packet->chunks()[ticket]
                                   : op.step.ChunkOfRow(batch_query / group);
  const int last = (chunk.num_tokens * group - 1) / kTileQueries;
  if (wants_last) return {&chunk, last * kTileQueries};
  const int index = (batch_query - chunk.first_row * group) / kTileQueries;
  if (index == last) return {};
  return {&chunk, index * kTileQueries};
}

// A block for each ticket and KV head. LaunchKernel refuses the grid if the
// batch's queries cannot be numbered in 32 bits.
template <typename T, int kHeadSize>
Grid TileGrid(const AttentionOp& op, const StepShape& shape) {
  constexpr size_t kBytes = 2 * kTileWarps * sizeof(SharedPage<T, kHeadSize>);
  static_assert(kBytes <= kMaxSharedBytes);
  const int64_t tickets =
      shape.num_chunks +
      CeilDiv(int64_t{shape.num_tokens} * GroupSize(op), kTileQueries);
  return {.blocks = tickets * kTileQueries > INT32_MAX
                        ? INT64_MAX
                        : tickets * op.cache.num_kv_heads,
          .threads = kTileThreads,
          .dynamic_shared_bytes = kBytes};
}

// Past the chunk's end, a tile repeats the last query.
template <typename T, int kHeadSize>
class QueryTile {
 public:
  using Attention = WarpAttention<T, kHeadSize>;

  __device__ QueryTile(const AttentionOp& op, TilePlace place, int group)
      : op_(op),
        chunk_(*place.chunk),
        first_query_(place.first_query),
        group_(group),
        kv_head_(blockIdx.x % op.cache.num_kv_heads) {}

  // The keys that any of the tile's queries sees.
  __device__ int first_key() const { return FirstKeyOf(first_query_); }
  __device__ int end_key() const {
    return EndKeyOf(first_query_ + kTileQueries - 1);
  }

  // Of this lane's query `i`, which is 0 or 1 as in WarpAttention.
  __device__ bool Exists(int i) const { return LaneQuery(i) < NumQueries(); }
  __device__ int RowOfQuery(int i) const {
    return chunk_.first_row + Clamped(LaneQuery(i)) / group_;
  }
  __device__ int HeadOf(int i) const {
    return FlatIndex2(kv_head_, Clamped(LaneQuery(i)) % group_, group_);
  }
  __device__ T* VectorOf(const Matrix& matrix, int i) const {
    return RowOf<T>(matrix, RowOfQuery(i)) +
           FlatIndex2(HeadOf(i), 0, kHeadSize);
  }

  // Called by the whole block, with the shared memory of TileGrid to itself.
  // Returns the warp's finished attention to the stages that hold the keys in
  // [first, end). Stages start at multiples of kStageTokens, and one that a
  // query cannot see leaves its state as it was, so its result does not depend
  // on which tile it is in.
  __device__ Attention Attend(int first, int end) const {
    const int warp = threadIdx.x / kWarpSize;
    const int context = end_key();
    const int32_t* page_table = op_.step.PageTable(chunk_.slot);
    const auto pages_of = [](int stage) {
      return DynamicShared<typename Attention::Page>() + stage % 2 * kTileWarps;
    };
    const auto fetch = [&](int stage) {
      pages_of(stage)[warp].Fetch(op_.cache, page_table, kv_head_,
                                  FlatIndex2(stage, warp, kTileWarps), context);
      CommitCopies();
    };
    const int first_stage = first / kStageTokens;
    const int end_stage = CeilDiv(end, kStageTokens);
    fetch(first_stage);

    Attention attention(op_);
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      attention.SetQuery(i, VectorOf(op_.queries, i), FirstKeyOf(LaneQuery(i)),
                         EndKeyOf(LaneQuery(i)));
    }
    // A warp with no query of its own only fetches.
    const int warp_context = WarpQuery() < NumQueries()
                                 ? EndKeyOf(WarpQuery() + kWarpQueries - 1)
                                 : 0;
    for (int stage = first_stage; stage < end_stage; ++stage) {
      WaitForCopies<0>();
      // This stage has arrived, and no warp still reads the one before.
      __syncthreads();
      if (stage + 1 < end_stage) fetch(stage + 1);
      if (stage * kStageTokens < warp_context) {
        attention.template Attend<kTileWarps>(pages_of(stage),
                                              stage * kStageTokens);
      }
    }
    attention.Finish();
    return attention;
  }

 private:
  __device__ int NumQueries() const { return chunk_.num_tokens * group_; }
  __device__ int WarpQuery() const {
    return first_query_ + threadIdx.x / kWarpSize * kWarpQueries;
  }
  __device__ int LaneQuery(int i) const {
    return WarpQuery() + Attention::QueryIndex(i);
  }
  __device__ int Clamped(int query) const {
    return std::min(query, NumQueries() - 1);
  }
  __device__ int PositionOf(int query) const {
    return chunk_.first_position + Clamped(query) / group_;
  }
  __device__ int FirstKeyOf(int query) const {
    return op_.rules.FirstKey(PositionOf(query));
  }
  __device__ int EndKeyOf(int query) const {
    return op_.rules.EndKey(PositionOf(query), chunk_);
  }

  const AttentionOp& op_;
  const SequenceChunk chunk_;
  const int first_query_;
  const int group_;
  const int kv_head_;
};

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_QUERY_TILE_CUH_
