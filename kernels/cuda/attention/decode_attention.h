#ifndef TENON_KERNELS_CUDA_ATTENTION_DECODE_ATTENTION_H_
#define TENON_KERNELS_CUDA_ATTENTION_DECODE_ATTENTION_H_

#include <cuda_runtime_api.h>

#include <cstdint>

#include "kernels/api/ops.h"
#include "kernels/cuda/tuning/tuning.h"

namespace tenon::kernels::cuda {

// The most that any card runs at once on one multiprocessor.
inline constexpr int kMaxBlocksPerMultiprocessor = 32;

// How many decode blocks for `op` one of this card's multiprocessors runs at
// once.
cudaError_t CountResidentDecodeBlocks(const AttentionOp& op,
                                      const Tuning& tuning, int* blocks);

struct DecodeResources {
  // From DecodeShares.
  int shares;
  // With room for DecodeScratchBytes.
  void* scratch;
  // One for each block. They are 0 before a launch, and again after it.
  uint32_t* counters;
};

// Computes the rows of the chunks that have one token. `op` must satisfy
// FitsTensorCores. The launch does not depend on the lengths of the contexts.
//
// Unless `write` is null it does that op too, which must satisfy
// CanDecodeAndWrite, in a step that IsDecodeOnly and has no drafts.
cudaError_t LaunchDecodeAttention(const AttentionOp& op, const KvWriteOp* write,
                                  const DecodeResources& resources,
                                  const Tuning& tuning, cudaStream_t stream);

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_ATTENTION_DECODE_ATTENTION_H_
