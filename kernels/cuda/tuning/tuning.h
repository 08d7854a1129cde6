// The choices of the CUDA back end that only timing on a card can make. Any
// candidate gives a right result. table.h holds those of the build, and the
// sweep in this folder writes it.

#ifndef TENON_KERNELS_CUDA_TUNING_TUNING_H_
#define TENON_KERNELS_CUDA_TUNING_TUNING_H_

#include <array>

namespace tenon::kernels::cuda {

// The queries of one head that a block takes, and the keys of one stage.
struct HopperTile {
  int queries;
  int keys;

  bool operator==(const HopperTile&) const = default;
};

// The warps that share out k, and the rows for which a block decodes the weight
// once.
struct WeightOnlyTile {
  int warps;
  int rows;

  bool operator==(const WeightOnlyTile&) const = default;
};

// The warps that share out k, and the loads that each has in flight for a row.
struct GatedTile {
  int warps;
  int loads;

  bool operator==(const GatedTile&) const = default;
};

struct Tuning {
  // Tiles. A build has kernels only for those of its table: see ForTile.

  // Of FlashInfer's prefill attention, by head size.
  HopperTile hopper_tile_64;
  HopperTile hopper_tile_128;
  HopperTile hopper_tile_256;
  // How many blocks of our own prefill attention share a multiprocessor, which
  // bounds their registers: for heads up to 64, and up to 128.
  int prefill_blocks_64;
  int prefill_blocks_128;
  // The most warps of a decode attention block that read different pages.
  int decode_teams;
  GatedTile gated_tile;
  WeightOnlyTile weight_only_tile;

  // Splits and thresholds, which any build can change as it runs.

  // FlashInfer's grid has at most this many blocks for each multiprocessor,
  // which take the tiles in turn. With 0, each tile has its own block, as it
  // always has with heads of 256.
  int hopper_blocks;
  // FlashInfer takes the chunks of at least this many tokens. Our kernel suits
  // shorter ones, because it fills a tile with all the heads of a group. With
  // 0, FlashInfer takes none.
  int hopper_min_tokens;
  // Decode attention's blocks, in percent of those that the card runs at once.
  int decode_blocks_percent;
  // The fewest pages that are worth a block of decode attention, and what
  // starting a context costs it, in pages.
  int decode_min_pages;
  int decode_set_up_pages;
  // The blocks for each multiprocessor that --deterministic splits decode
  // attention into. Three run at once, and a second round evens out contexts of
  // different lengths.
  int fixed_order_blocks;
  // The most rows for which our dense gated matmul serves in place of cuBLASLt.
  int gated_max_rows;
  // The most rows for which the weight-only kernel serves in place of slabs,
  // and in place of an FP8 matmul, which is less exact. With more, decoding the
  // weight for every block of rows costs more than they do.
  int weight_only_max_rows;
  int fp8_weight_only_max_rows;
  // Up to this many rows for the mean expert, a grouped matmul takes the
  // weight-only kernel's small tile.
  int expert_small_tile_rows;
};

// The tiles that the sweep is built with. Each fits the shared memory of every
// card that can run its kernel.
inline constexpr std::array kHopperTiles64 = {
    HopperTile{128, 96}, HopperTile{128, 128}, HopperTile{192, 96}};
inline constexpr std::array kHopperTiles128 = {
    HopperTile{128, 64}, HopperTile{128, 96}, HopperTile{128, 128}};
inline constexpr std::array kHopperTiles256 = {
    HopperTile{128, 32}, HopperTile{128, 48}, HopperTile{128, 64}};
inline constexpr std::array kPrefillBlocks64 = {3, 4, 5};
inline constexpr std::array kPrefillBlocks128 = {2, 3, 4};
inline constexpr std::array kDecodeTeams = {2, 4, 8};
inline constexpr std::array kGatedTiles = {GatedTile{4, 2}, GatedTile{4, 4},
                                           GatedTile{4, 8}, GatedTile{8, 2},
                                           GatedTile{8, 4}, GatedTile{16, 4}};
inline constexpr std::array kWeightOnlyTiles = {
    WeightOnlyTile{4, 32}, WeightOnlyTile{4, 64}, WeightOnlyTile{8, 16},
    WeightOnlyTile{8, 32}};

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_TUNING_TUNING_H_
