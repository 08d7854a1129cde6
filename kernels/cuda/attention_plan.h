// Which attention kernels run, and how their work is divided among blocks.

#ifndef TENON_KERNELS_CUDA_ATTENTION_PLAN_H_
#define TENON_KERNELS_CUDA_ATTENTION_PLAN_H_

#include <cstdint>

#include "common/host_device.h"
#include "common/index.h"
#include "kernels/ops.h"

namespace tenon::kernels::cuda {

// One page fills the depth of a tensor-core product.
inline constexpr int kPageSize = 16;

// The query vectors that a warp takes at once.
inline constexpr int kWarpQueries = 16;

// One lane of a warp stands for each split when they are merged.
inline constexpr int kMaxSplits = 32;

// Fixed-order attention cuts every context at the multiples of this.
inline constexpr int kStretchTokens = 512;

// Whether the prefill and decode kernels serve `op`.
bool FitsTensorCores(const AttentionOp& op);

// Whether a step has chunks of several tokens, and whether it may have chunks
// of one.
bool HasPrefill(const StepShape& shape);
bool MayHaveDecode(const StepShape& shape);

// The number of query heads, and the number that share a KV head.
int NumHeads(const AttentionOp& op);
int GroupSize(const AttentionOp& op);

// The number of blocks that each context should be split among to keep the
// device busy, within `scratch_bytes`: from 1 to kMaxSplits. It ignores the
// lengths of the contexts, which change under a recorded graph.
int DecodeSplits(const AttentionOp& op, int num_chunks, int multiprocessors,
                 int64_t scratch_bytes);

// The room for the partial results of the splits. One split needs none.
int64_t DecodeScratchBytes(const AttentionOp& op, int num_chunks, int splits);

// The most that DecodeSplits makes any step use.
int64_t MaxDecodeScratchBytes(const AttentionOp& op, int multiprocessors,
                              int64_t scratch_bytes);

// The stretches of the longest context that `op` can meet.
int MaxStretches(const AttentionOp& op);

// The room for the results of every stretch that `num_chunks` contexts can
// have.
int64_t StretchScratchBytes(const AttentionOp& op, int num_chunks);

// Like DecodeSplits, for the blocks that share a context's stretches in
// fixed-order attention. It is 1 in a step with prefill, and where those
// results do not fit `scratch_bytes`. It changes only the speed.
int StretchSplits(const AttentionOp& op, const StepShape& shape,
                  int multiprocessors, int64_t scratch_bytes);

// Split i takes the pages from i * pages_each on.
struct ContextSplit {
  int pages_each;
  // None is empty.
  int count;
};

// Divides a context of at least one token into at most `splits` parts.
TENON_HOST_DEVICE constexpr ContextSplit SplitContext(int tokens, int splits) {
  // Any less, and a block's set-up outweighs its reading.
  constexpr int kMinPages = 8;
  const int pages = CeilDiv(tokens, kPageSize);
  const int even = CeilDiv(pages, splits);
  const int pages_each = even < kMinPages ? kMinPages : even;
  return {.pages_each = pages_each, .count = CeilDiv(pages, pages_each)};
}

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_ATTENTION_PLAN_H_
