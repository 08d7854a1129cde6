// Instantiates FlashInfer's paged prefill kernel, which descends from
// FlashAttention-3: one warpgroup fetches pages while two or three multiply. It
// reads our cache and page tables as they are. Only the tile scheduler is ours,
// and the names in snake case are those that the kernel asks of one.

#include <cstdint>

#include "kernels/cuda/attention/hopper/flashinfer_prefill.h"
#include "kernels/cuda/common/launch.cuh"
#include "kernels/cuda/page_size.h"
#include "kernels/cuda/tuning/for_tile.cuh"
#include "kernels/cuda/tuning/table.h"

// It comes last, because it turns some of GCC's warnings into errors.
#include "flashinfer/attention/hopper/prefill_sm90.cuh"

namespace tenon::kernels::cuda {
namespace {

// Numbers the work by tile and then by head, so that the blocks which read a KV
// head run together. The blocks take it in rounds, in alternating directions,
// which evens out the falling costs.
struct ListScheduler {
  struct Params {
    TileList* list;
    cutlass::FastDivmod heads;
    cutlass::FastDivmod group;
  };

  struct WorkTileInfo {
    int round;

    __device__ int Number() const {
      const int place =
          round % 2 == 0 ? blockIdx.x : gridDim.x - 1 - blockIdx.x;
      return round * gridDim.x + place;
    }
    __device__ bool is_valid(const Params& params) const {
      return Number() < params.list->size * params.heads.divisor;
    }
    __device__ auto get_block_coord(const Params& params) const {
      int head;
      const ListedTile tile =
          params.list->tiles()[params.heads.divmod(head, Number())];
      return cute::tuple{tile.index,
                         head,
                         params.group.divide(head),
                         tile.first_row,
                         tile.first_entry,
                         tile.num_tokens,
                         tile.context,
                         /*batch_idx=*/0};
    }
  };

  __device__ WorkTileInfo get_initial_work(const Params&) const { return {0}; }
  template <bool kIsProducer>
  __device__ WorkTileInfo get_next_work(const Params&,
                                        const WorkTileInfo& work) const {
    return {work.round + 1};
  }
  __device__ void init_consumer() const {}
  __device__ void prefetch_next_work(const Params&, WorkTileInfo&) const {}
  __device__ void broadcast_next_work(WorkTileInfo&) const {}
};

struct Scale {
  float sm_scale;
};

template <typename T, int kHeadSize, int kQueries, int kKeys>
cudaError_t LaunchTiles(const AttentionOp& op, const FlashInferLaunch& launch,
                        cudaStream_t stream) {
  using Element = flashinfer::cutlass_dtype_t<T>;
  using Traits = flashinfer::AttentionKernelTraits<
      /*USE_TMA_LOAD_KV=*/false, kHeadSize, kHeadSize, kQueries, kKeys,
      /*NUM_STAGES=*/2, Element, Element, Element, int32_t,
      flashinfer::StandardAttention>;
  using Mainloop =
      flashinfer::SparseCollectiveMainloop<Scale, Traits, /*CAUSAL=*/true>;
  using Epilogue = flashinfer::CollectiveEpilogue<Traits>;

  const KvCache& cache = op.cache;
  const int heads = static_cast<int>(op.queries.columns / kHeadSize);
  const auto layout_of = [&](const Matrix& matrix) {
    return flashinfer::get_gmem_layout(launch.num_tokens, heads, kHeadSize,
                                       matrix.row_stride, kHeadSize);
  };
  // As in kv_layout.cuh, and KvCache::PageAt.
  constexpr int64_t kPartElements = kPageSize * kHeadSize;
  const int64_t page_elements = cache.num_kv_heads * 2 * kPartElements;
  const int64_t page_stride = cache.spread * page_elements;
  const Element* keys =
      static_cast<const Element*>(cache.data) + cache.shift * page_elements;
  const auto page_layout = flashinfer::get_gmem_layout(
      0, cache.num_kv_heads, kHeadSize, kHeadSize, 2 * kPartElements);

  return LaunchKernel(
      flashinfer::PrefillWithKVCacheKernel<Mainloop, Epilogue, Traits,
                                           /*LEFT_SLIDING_WINDOW=*/false,
                                           /*CAUSAL=*/true, ListScheduler>,
      {.blocks = launch.blocks,
       .threads = Traits::NUM_THREADS,
       .dynamic_shared_bytes = sizeof(typename Traits::SharedStorage)},
      stream,
      Mainloop::to_underlying_arguments(
          {.Q_ptr = static_cast<const Element*>(op.queries.data),
           .layout_Q = layout_of(op.queries),
           .K_ptr = keys,
           .layout_K = page_layout,
           .V_ptr = keys + kPartElements,
           .layout_V = page_layout,
           .kv_indices = op.step.page_tables,
           .window_left = -1,
           .k_page_stride = page_stride,
           .v_page_stride = page_stride,
           .page_size = kPageSize,
           .additional_params = {op.scale}}),
      Epilogue::to_underlying_arguments(
          {.O_ptr = static_cast<Element*>(op.output.data),
           .layout_O = layout_of(op.output),
           .lse_ptr = nullptr,
           .layout_LSE = flashinfer::get_lse_gmem_layout(0, heads)}),
      ListScheduler::Params{launch.list, heads, heads / cache.num_kv_heads});
}

template <typename T, int kHeadSize, HopperTile kTunedTile, auto kCandidates>
cudaError_t LaunchHeadSize(const AttentionOp& op,
                           const FlashInferLaunch& launch,
                           cudaStream_t stream) {
  return ForTile<T, kTunedTile, kCandidates>(
      launch.tile, [&]<HopperTile kTile>() {
        return LaunchTiles<T, kHeadSize, kTile.queries, kTile.keys>(op, launch,
                                                                    stream);
      });
}

template <typename T>
cudaError_t LaunchType(const AttentionOp& op, const FlashInferLaunch& launch,
                       cudaStream_t stream) {
  switch (op.cache.head_size) {
    case 64:
      return LaunchHeadSize<T, 64, kTuned.hopper_tile_64, kHopperTiles64>(
          op, launch, stream);
    case 128:
      return LaunchHeadSize<T, 128, kTuned.hopper_tile_128, kHopperTiles128>(
          op, launch, stream);
    case 256:
      return LaunchHeadSize<T, 256, kTuned.hopper_tile_256, kHopperTiles256>(
          op, launch, stream);
    default:
      return cudaErrorNotSupported;
  }
}

}  // namespace

cudaError_t LaunchFlashInferPrefill(const AttentionOp& op,
                                    const FlashInferLaunch& launch,
                                    cudaStream_t stream) {
  return op.cache.dtype == DType::kF16
             ? LaunchType<__half>(op, launch, stream)
             : LaunchType<__nv_bfloat16>(op, launch, stream);
}

}  // namespace tenon::kernels::cuda
