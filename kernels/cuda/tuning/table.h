// Written by the sweep in this folder. tuning.h explains the entries.

#ifndef TENON_KERNELS_CUDA_TUNING_TABLE_H_
#define TENON_KERNELS_CUDA_TUNING_TABLE_H_

#include "kernels/cuda/tuning/tuning.h"

namespace tenon::kernels::cuda {

// Last swept on: no card
inline constexpr Tuning kTuned = {
    .hopper_tile_64 = {192, 96},
    .hopper_tile_128 = {128, 96},
    .hopper_tile_256 = {128, 32},
    .prefill_blocks_64 = 4,
    .prefill_blocks_128 = 3,
    .decode_teams = 4,
    .gated_tile = {4, 4},
    .weight_only_tile = {8, 32},
    .hopper_blocks = 1,
    .hopper_min_tokens = 64,
    .decode_blocks_percent = 100,
    .decode_min_pages = 8,
    .decode_set_up_pages = 4,
    .fixed_order_blocks = 6,
    .gated_max_rows = 16,
    .weight_only_max_rows = 128,
    .fp8_weight_only_max_rows = 32,
    .expert_small_tile_rows = 8,
};

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_TUNING_TABLE_H_
