#ifndef TENON_KERNELS_CUDA_TUNING_FOR_TILE_CUH_
#define TENON_KERNELS_CUDA_TUNING_FOR_TILE_CUH_

#include <cuda_bf16.h>
#include <cuda_runtime.h>

#include <cstddef>
#include <type_traits>

namespace tenon::kernels::cuda {

#ifdef TENON_ALL_TILES
inline constexpr bool kBuildsAllTiles = true;
#else
inline constexpr bool kBuildsAllTiles = false;
#endif

// Returns launch.operator()<kTile>() for the tile that equals `wanted`, or
// cudaErrorNotSupported if the build lacks it. Every build has `kTunedTile`.
// The sweep's also has `kCandidates`, where the element type T is bf16.
template <typename T, auto kTunedTile, auto kCandidates, size_t kIndex = 0,
          typename Launch>
cudaError_t ForTile(decltype(kTunedTile) wanted, Launch launch) {
  if constexpr (kBuildsAllTiles && std::is_same_v<T, __nv_bfloat16> &&
                kIndex < kCandidates.size()) {
    constexpr auto kTile = kCandidates[kIndex];
    if (wanted == kTile) return launch.template operator()<kTile>();
    return ForTile<T, kTunedTile, kCandidates, kIndex + 1>(wanted, launch);
  } else {
    return wanted == kTunedTile ? launch.template operator()<kTunedTile>()
                                : cudaErrorNotSupported;
  }
}

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_TUNING_FOR_TILE_CUH_
