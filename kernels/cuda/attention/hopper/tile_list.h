// The work of FlashInfer's kernel: the tiles of queries in a step's long
// chunks. FlashInfer would plan these on the host, but only the device knows
// where a chunk starts after rejected drafts.

#ifndef TENON_KERNELS_CUDA_ATTENTION_HOPPER_TILE_LIST_H_
#define TENON_KERNELS_CUDA_ATTENTION_HOPPER_TILE_LIST_H_

#include <cuda_runtime_api.h>

#include <cstdint>

#include "common/base/host_device.h"
#include "kernels/api/ops.h"

namespace tenon::kernels::cuda {

// Every query head has a tile like it.
struct alignas(16) ListedTile {
  // Among its chunk's tiles.
  int32_t index;
  // Of the chunk, whose last token sees `context` keys.
  int32_t first_row;
  int32_t num_tokens;
  int32_t context;
  // Where its sequence's page table starts in StepBuffers::page_tables.
  int32_t first_entry;
  // What its last query sees, and so the cost of the tile.
  int32_t keys;
};

// A header in device memory, with room behind it for twice the tiles: the list,
// costliest first, and then the same before sorting.
struct alignas(ListedTile) TileList {
  int32_t size;

  TENON_HOST_DEVICE ListedTile* tiles() {
    return reinterpret_cast<ListedTile*>(this + 1);
  }
  static constexpr int64_t Bytes(int64_t tiles) {
    return sizeof(TileList) + 2 * tiles * sizeof(ListedTile);
  }
};

// Cuts each chunk of at least `min_tokens` into tiles of `tile_queries`.
cudaError_t LaunchListTiles(const AttentionOp& op, int min_tokens,
                            int tile_queries, TileList* list,
                            cudaStream_t stream);

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_ATTENTION_HOPPER_TILE_LIST_H_
