// Which attention kernels run, and how their work is divided among blocks.

#ifndef TENON_KERNELS_CUDA_ATTENTION_ATTENTION_PLAN_H_
#define TENON_KERNELS_CUDA_ATTENTION_ATTENTION_PLAN_H_

#include <cstdint>

#include "common/base/host_device.h"
#include "common/base/index.h"
#include "kernels/api/ops.h"
#include "kernels/cuda/page_size.h"

namespace tenon::kernels::cuda {

// The query vectors that a warp takes at once.
inline constexpr int kWarpQueries = 16;

// The most blocks that share a context. One block merges all their results.
inline constexpr int kMaxSplits = 64;

// Fixed-order attention cuts every context at the multiples of this.
inline constexpr int kStretchTokens = 512;

TENON_HOST_DEVICE constexpr bool HoldsBytes(const KvCache& cache) {
  return cache.dtype == DType::kI8 || cache.dtype == DType::kF8E4M3;
}

// The type in which tensor cores would take the keys and values: that of the
// cache, or the one that its bytes are widened to.
DType TensorCoreType(const AttentionOp& op);

// Whether the prefill and decode kernels serve `op`.
bool FitsTensorCores(const AttentionOp& op);

// Whether a step has chunks of several tokens, and whether it may have chunks
// of one.
bool HasPrefill(const StepShape& shape);
bool MayHaveDecode(const StepShape& shape);

// The number of query heads, and the number that share a KV head.
int NumHeads(const AttentionOp& op);
int GroupSize(const AttentionOp& op);

// Whether decode attention can also do `write`, the op before it, in a step of
// `rows` tokens.
bool CanDecodeAndWrite(const AttentionOp& op, const KvWriteOp& write, int rows);

// A decode block takes up to kWarpQueries heads that share a KV head. This is
// the number of such sets of heads.
int NumHeadSets(const AttentionOp& op);

// The number of blocks that share the contexts of each set of heads: up to
// `blocks` in all, as far as `scratch_bytes` has room. It is at least 1. It
// ignores the lengths of the contexts, which change under a recorded graph.
int DecodeShares(const AttentionOp& op, int num_chunks, int blocks,
                 int64_t scratch_bytes);

// The room for the partial results of split contexts. One share needs none.
int64_t DecodeScratchBytes(const AttentionOp& op, int shares);

// The stretches of the longest context that `op` can meet.
int MaxStretches(const AttentionOp& op);

// The room for the results of every stretch that `num_chunks` contexts can
// have.
int64_t StretchScratchBytes(const AttentionOp& op, int num_chunks);

// The number of blocks that share a context's stretches in fixed-order
// attention, to make about `blocks` in all. It is 1 in a step with prefill, and
// where those results do not fit `scratch_bytes`. It changes only the speed.
int StretchSplits(const AttentionOp& op, const StepShape& shape, int blocks,
                  int64_t scratch_bytes);

// Decode attention lays a step's contexts end to end, and gives each block an
// equal share of that line, however their lengths differ. It is measured in
// pages, and each context has a few more in front for its set-up.
//
// This is the length of each of at most `shares` shares of a line of length
// `total`, whose longest context takes `longest`. It is at least `shortest`.
TENON_HOST_DEVICE constexpr uint32_t ShareLength(uint32_t total,
                                                 uint32_t longest,
                                                 uint32_t shares,
                                                 uint32_t shortest) {
  const uint32_t even = CeilDiv(total, shares);
  // A context can start anywhere in a share, so it may touch one more.
  const uint32_t mergeable = CeilDiv(longest, uint32_t{kMaxSplits - 1});
  const uint32_t length = even > mergeable ? even : mergeable;
  return length > shortest ? length : shortest;
}

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_ATTENTION_ATTENTION_PLAN_H_
