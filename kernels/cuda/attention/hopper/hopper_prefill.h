// Which chunks FlashInfer's prefill kernel takes, and its launch.

#ifndef TENON_KERNELS_CUDA_ATTENTION_HOPPER_HOPPER_PREFILL_H_
#define TENON_KERNELS_CUDA_ATTENTION_HOPPER_HOPPER_PREFILL_H_

#include <cuda_runtime_api.h>

#include <cstdint>

#include "kernels/api/backend.h"
#include "kernels/api/ops.h"
#include "kernels/cuda/tuning/tuning.h"

namespace tenon::kernels::cuda {

// Later cards lack the instructions that the kernel uses.
inline bool IsHopper(const cudaDeviceProp& device) {
  return device.major == 9 && device.minor == 0;
}

// Whether `op` is plain causal attention in one 16-bit type, with heads of 64,
// 128 or 256.
bool FitsHopperPrefill(const AttentionOp& op);

// The most tiles that a step's chunks of at least `min_tokens` can have.
int64_t MostTiles(const StepShape& shape, int min_tokens, int tile_queries);

// Computes the rows of the chunks that have at least Tuning::hopper_min_tokens.
class HopperPrefill {
 public:
  // `op` must satisfy FitsHopperPrefill, and the card IsHopper.
  HopperPrefill(const AttentionOp& op, const Tuning& tuning,
                int multiprocessors, Workspace workspace);

  int min_tokens() const { return min_tokens_; }

  // Whether the step has such chunks, and Launch can take them.
  bool Takes(const StepShape& shape) const;

  cudaError_t Launch(const StepShape& shape, cudaStream_t stream) const;

 private:
  AttentionOp op_;
  Workspace workspace_;
  HopperTile tile_;
  int min_tokens_;
  int64_t max_blocks_;
};

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_ATTENTION_HOPPER_HOPPER_PREFILL_H_
