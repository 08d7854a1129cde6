#include "kernels/cuda/attention/hopper/hopper_prefill.h"

#include <algorithm>
#include <cstdint>

#include "common/base/index.h"
#include "kernels/cuda/attention/hopper/flashinfer_prefill.h"
#include "kernels/cuda/attention/hopper/tile_list.h"
#include "kernels/cuda/common/views.h"
#include "kernels/cuda/page_size.h"

namespace tenon::kernels::cuda {
namespace {

HopperTile TileFor(int head_size, const Tuning& tuning) {
  if (head_size == 64) return tuning.hopper_tile_64;
  return head_size == 128 ? tuning.hopper_tile_128 : tuning.hopper_tile_256;
}

int64_t MaxBlocks(int head_size, const Tuning& tuning, int multiprocessors) {
  // The kernel stages a tile's output where the values were. With heads of 256,
  // it lets the next tile's values arrive as soon as one warp has stored its
  // part, while the others may still be reading theirs.
  if (tuning.hopper_blocks == 0 || head_size == 256) return INT64_MAX;
  return int64_t{multiprocessors} * tuning.hopper_blocks;
}

}  // namespace

bool FitsHopperPrefill(const AttentionOp& op) {
  const KvCache& cache = op.cache;
  // The TMA reads the queries, and the output is written 16 bytes at a time.
  const auto fits = [&](const Matrix& matrix) {
    return matrix.dtype == cache.dtype && IsAligned(matrix.data, 16) &&
           matrix.row_stride > 0 && matrix.row_stride % 8 == 0;
  };
  // The kernel could apply a window, but it cannot follow a table that is a
  // ring, and it would read pages that the window has freed.
  const bool is_plain = !op.rules.bidirectional && op.rules.window == 0 &&
                        op.rules.soft_cap == 0 && op.sinks == nullptr &&
                        op.distance_bias.table == nullptr &&
                        cache.table.mask == PageTablePlace().mask;
  // It scales the scores only after it has masked them with -infinity.
  return is_plain && op.scale > 0 &&
         (cache.dtype == DType::kF16 || cache.dtype == DType::kBF16) &&
         (cache.head_size == 64 || cache.head_size == 128 ||
          cache.head_size == 256) &&
         cache.page_size == kPageSize && IsAligned(cache.data, 16) &&
         fits(op.queries) && fits(op.output);
}

int64_t MostTiles(const StepShape& shape, int min_tokens, int tile_queries) {
  // Each chunk has a token, and these are the rest. A chunk with r of them has
  // 1 + r / tile_queries tiles.
  const int64_t rest = shape.num_tokens - shape.num_chunks;
  const int64_t chunks =
      std::min<int64_t>(shape.num_chunks, rest / (min_tokens - 1));
  return std::min(chunks + rest / tile_queries,
                  chunks * CeilDiv(shape.longest_chunk, tile_queries));
}

HopperPrefill::HopperPrefill(const AttentionOp& op, const Tuning& tuning,
                             int multiprocessors, Workspace workspace)
    : op_(op),
      workspace_(workspace),
      tile_(TileFor(op.cache.head_size, tuning)),
      min_tokens_(tuning.hopper_min_tokens),
      max_blocks_(MaxBlocks(op.cache.head_size, tuning, multiprocessors)) {}

bool HopperPrefill::Takes(const StepShape& shape) const {
  return shape.longest_chunk >= min_tokens_ && !shape.has_bidirectional_tile &&
         TileList::Bytes(MostTiles(shape, min_tokens_, tile_.queries)) <=
             workspace_.bytes;
}

cudaError_t HopperPrefill::Launch(const StepShape& shape,
                                  cudaStream_t stream) const {
  auto* list = reinterpret_cast<TileList*>(workspace_.data);
  const cudaError_t error =
      LaunchListTiles(op_, min_tokens_, tile_.queries, list, stream);
  if (error != cudaSuccess) return error;
  const int64_t work = MostTiles(shape, min_tokens_, tile_.queries) *
                       (op_.queries.columns / op_.cache.head_size);
  return LaunchFlashInferPrefill(
      op_, {shape.num_tokens, tile_, list, std::min(work, max_blocks_)},
      stream);
}

}  // namespace tenon::kernels::cuda
