#ifndef TENON_KERNELS_CUDA_ATTENTION_HOPPER_FLASHINFER_PREFILL_H_
#define TENON_KERNELS_CUDA_ATTENTION_HOPPER_FLASHINFER_PREFILL_H_

#include <cuda_runtime_api.h>

#include <cstdint>

#include "kernels/api/ops.h"
#include "kernels/cuda/attention/hopper/tile_list.h"
#include "kernels/cuda/tuning/tuning.h"

namespace tenon::kernels::cuda {

struct FlashInferLaunch {
  // Of the step.
  int32_t num_tokens;
  HopperTile tile;
  TileList* list;
  // They take the tiles of all heads in turn.
  int64_t blocks;
};

// Computes the rows of the listed tiles. `op` must satisfy FitsHopperPrefill.
cudaError_t LaunchFlashInferPrefill(const AttentionOp& op,
                                    const FlashInferLaunch& launch,
                                    cudaStream_t stream);

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_ATTENTION_HOPPER_FLASHINFER_PREFILL_H_
