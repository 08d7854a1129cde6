// How a block of decode attention finds its share of a step's contexts, which
// attention_plan.h describes. It reads their lengths on the device, so one
// recorded launch suits any step.

#ifndef TENON_KERNELS_CUDA_ATTENTION_DECODE_SHARE_CUH_
#define TENON_KERNELS_CUDA_ATTENTION_DECODE_SHARE_CUH_

#include <algorithm>
#include <cstdint>

#include "common/base/index.h"
#include "common/ir/step_buffers.h"
#include "kernels/api/ops.h"
#include "kernels/cuda/attention/attention_plan.h"
#include "kernels/cuda/common/launch.cuh"
#include "kernels/cuda/common/reduce.cuh"
#include "kernels/cuda/tuning/tuning.h"

namespace tenon::kernels::cuda {

// The part of one context that lies in a share.
struct ContextPart {
  const SequenceChunk& chunk;
  // Of the sequence. It has at least one.
  int first_page;
  int end_page;
  // The shares that the whole context is split among.
  int first_share;
  int num_shares;
};

// The first page of a decoding token's window.
__device__ inline int FirstPage(const AttentionOp& op,
                                const SequenceChunk& chunk) {
  return op.rules.FirstKey(chunk.first_position) / kPageSize;
}

// Calls visit(ContextPart) for each part of share `share` of `shares`. The
// whole block of kThreads calls it, and all of them make the same visits.
template <int kThreads, typename Visit>
__device__ void ForEachContextPart(const AttentionOp& op, const Tuning& tuning,
                                   uint32_t share, uint32_t shares,
                                   Visit visit) {
  __shared__ uint32_t warp_totals[kThreads / kWarpSize];
  __shared__ uint32_t warp_longest[kThreads / kWarpSize];
  // The context that the share begins in, and where it starts on the line.
  __shared__ int first_index;
  __shared__ uint32_t first_start;

  // How much of the line a chunk takes.
  const uint32_t set_up = tuning.decode_set_up_pages;
  const auto length_of = [&](const SequenceChunk& chunk) -> uint32_t {
    if (chunk.num_tokens != 1) return 0;
    return set_up + chunk.first_position / kPageSize + 1 - FirstPage(op, chunk);
  };

  // Each thread measures a run of chunks.
  const SequenceChunk* chunks = op.step.packet->chunks();
  const int num_chunks = op.step.packet->num_chunks;
  const int run = CeilDiv(num_chunks, kThreads);
  const int own_first = threadIdx.x * run;
  uint32_t own_total = 0;
  uint32_t longest = 0;
  for (int i = own_first; i < std::min(own_first + run, num_chunks); ++i) {
    const uint32_t length = length_of(chunks[i]);
    own_total += length;
    longest = std::max(longest, length);
  }
  const int warp = threadIdx.x / kWarpSize;
  uint32_t own_end = WarpPrefixSum(own_total);
  longest = WarpReduce(longest, Max());
  if (threadIdx.x % kWarpSize == kWarpSize - 1) {
    warp_totals[warp] = own_end;
    warp_longest[warp] = longest;
  }
  __syncthreads();
  uint32_t total = 0;
#pragma unroll
  for (int i = 0; i < kThreads / kWarpSize; ++i) {
    if (i == warp) own_end += total;
    total += warp_totals[i];
    longest = std::max(longest, warp_longest[i]);
  }

  const uint32_t share_length =
      ShareLength(total, longest, shares, tuning.decode_min_pages);
  const uint32_t begin = share * share_length;
  if (begin >= total) return;
  const uint32_t end = std::min(begin + share_length, total);
  if (own_end - own_total <= begin && begin < own_end) {
    int index = own_first;
    uint32_t start = own_end - own_total;
    while (start + length_of(chunks[index]) <= begin)
      start += length_of(chunks[index++]);
    first_index = index;
    first_start = start;
  }
  __syncthreads();

  const SequenceChunk* chunk = chunks + first_index;
  for (uint32_t start = first_start; start < end; ++chunk) {
    const uint32_t pages_start = start + set_up;
    start += length_of(*chunk);
    const uint32_t from = std::max(pages_start, begin);
    const uint32_t to = std::min(start, end);
    if (from >= to) continue;
    const int first_page = FirstPage(op, *chunk) + (from - pages_start);
    const int first_share = pages_start / share_length;
    const int last_share = (start - 1) / share_length;
    visit(ContextPart{*chunk, first_page,
                      first_page + static_cast<int>(to - from), first_share,
                      last_share - first_share + 1});
  }
}

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_ATTENTION_DECODE_SHARE_CUH_
