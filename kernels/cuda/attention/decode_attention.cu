// A block takes one share of the step's contexts, for up to kWarpQueries query
// heads that share a KV head. Within a context, its teams of warps take the
// pages in turn, each at its own pace, and merge their results at the end. If a
// context is split among blocks, the last of them to finish merges their
// results in the same way.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "kernels/cuda/attention/attention_plan.h"
#include "kernels/cuda/attention/byte_cache.cuh"
#include "kernels/cuda/attention/decode_attention.h"
#include "kernels/cuda/attention/decode_share.cuh"
#include "kernels/cuda/attention/kv_layout.cuh"
#include "kernels/cuda/attention/rotation.cuh"
#include "kernels/cuda/attention/warp_attention.cuh"
#include "kernels/cuda/common/elements.cuh"
#include "kernels/cuda/common/launch.cuh"
#include "kernels/cuda/common/ptx.cuh"
#include "kernels/cuda/tuning/for_tile.cuh"
#include "kernels/cuda/tuning/table.h"

namespace tenon::kernels::cuda {
namespace {

struct DecodeArguments {
  AttentionOp op;
  // Its keys are absent if the cache has them already.
  KvWriteOp write;
  DecodeResources resources;
  Tuning tuning;
  int group;
};

// The attention of a block's heads over some pages.
template <int kHeadSize>
struct alignas(16) Partial {
  float outputs[kWarpQueries][kHeadSize];
  float log_weights[kWarpQueries];
};

template <int kWidth>
struct Merged {
  Floats<kWidth> outputs;
  float log_weight;
};

// Merges kWidth elements of a query's outputs, from partial_of(0) to
// partial_of(count - 1). It loads kBatch partials before it uses any, so that
// their latencies overlap. One of the first kBatch has a weight.
template <int kWidth, int kBatch, typename PartialOf>
__device__ Merged<kWidth> Merge(int count, PartialOf partial_of, int query,
                                int element) {
  float largest = -INFINITY;
  float total = 0;
  Floats<kWidth> sums = {};
  for (int first = 0; first < count; first += kBatch) {
    const float earlier_largest = largest;
    float log_weights[kBatch];
    Floats<kWidth> outputs[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      const auto& partial = partial_of(std::min(first + i, count - 1));
      outputs[i] = Load<kWidth>(&partial.outputs[query][element]);
      log_weights[i] =
          first + i < count ? partial.log_weights[query] : -INFINITY;
      largest = fmaxf(largest, log_weights[i]);
    }
    const float rescale = FastExp2(earlier_largest - largest);
    total *= rescale;
#pragma unroll
    for (int j = 0; j < kWidth; ++j) sums[j] *= rescale;
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      const float weight = FastExp2(log_weights[i] - largest);
      total += weight;
#pragma unroll
      for (int j = 0; j < kWidth; ++j) sums[j] += weight * outputs[i][j];
    }
  }
  const float factor = 1 / total;
#pragma unroll
  for (int j = 0; j < kWidth; ++j) sums[j] *= factor;
  return {sums, largest + __log2f(total)};
}

// blockIdx.x is the set of heads, and blockIdx.y the share.
template <typename T, int kHeadSize, int kTeams>
class DecodeBlock {
 public:
  // A team has a warp for each slice of the output.
  static constexpr int kSliceSize = std::min(kHeadSize, 256);
  static constexpr int kSlices = kHeadSize / kSliceSize;
  static constexpr int kTeamThreads = kSlices * kWarpSize;
  static constexpr int kThreads = kTeams * kTeamThreads;

  using Attention = WarpAttention<T, kHeadSize, kSliceSize>;

  struct Shared {
    SharedQueries<kHeadSize> queries;
    union {
      // One is read while the other arrives.
      Attention::Page pages[2];
      Partial<kHeadSize> result;
    } teams[kTeams];
    bool is_last;
  };
  static_assert(sizeof(Shared) <= kMaxSharedBytes);

  __device__ explicit DecodeBlock(const DecodeArguments& arguments)
      : op_(arguments.op),
        write_(arguments.write),
        resources_(arguments.resources),
        tuning_(arguments.tuning),
        shared_(*DynamicShared<Shared>()) {
    const int group = arguments.group;
    const int sets = CeilDiv(group, kWarpQueries);
    const int first_in_group = blockIdx.x % sets * kWarpQueries;
    kv_head_ = blockIdx.x / sets;
    first_head_ = FlatIndex2(kv_head_, first_in_group, group);
    num_queries_ = std::min(group - first_in_group, int{kWarpQueries});
  }

  __device__ void Run() {
    // The spare places of the tensor cores' input stay 0. Finding the share
    // takes a barrier, which orders this before the real queries.
    for (int i = threadIdx.x; i < kHeadSize / 16 * kWarpSize; i += kThreads)
      shared_.queries.fragments[i / kWarpSize][i % kWarpSize] = {};
    ForEachContextPart<kThreads>(op_, tuning_, blockIdx.y, gridDim.y,
                                 [&](const ContextPart& part) {
                                   Attend(part);
                                   Deliver(part);
                                 });
  }

 private:
  static __device__ int Team() { return threadIdx.x / kTeamThreads; }
  static __device__ int Slice() { return threadIdx.x / kWarpSize % kSlices; }
  static __device__ void SyncTeam() {
    static_assert(kSlices == 1 || kTeams == 1);
    kSlices == 1 ? __syncwarp() : __syncthreads();
  }

  __device__ bool Writes() const { return write_.keys.data != nullptr; }

  template <typename U = T>
  __device__ U* HeadOf(const Matrix& matrix, int row, int head) const {
    return RowOf<U>(matrix, row) + FlatIndex2(head, 0, kHeadSize);
  }

  // Shares out visit(query, element) for every kWidth-th element of all
  // queries.
  template <int kWidth, typename Visit>
  __device__ void ForEvery(Visit visit) const {
#pragma unroll 1
    for (int i = kWidth * threadIdx.x; i < num_queries_ * kHeadSize;
         i += kWidth * kThreads)
      visit(i / kHeadSize, i % kHeadSize);
  }

  template <typename U>
  __device__ void LoadQueries(int row, bool stores_rotated) {
    const bool rotates = write_.rotary_table.data != nullptr;
    const U* queries =
        HeadOf<U>(rotates ? write_.queries : op_.queries, row, first_head_);
    const Rotation rotation(write_.rotary_table, row);
    ForEvery<2>([&](int query, int element) {
      const Floats<2> pair =
          rotation.Apply<2>(queries + query * kHeadSize, element);
      shared_.queries.Pair(query, element) = RoundToPair<T>(pair[0], pair[1]);
      if (rotates && stores_rotated)
        Store<2>(pair,
                 HeadOf<U>(op_.queries, row, first_head_ + query) + element);
    });
  }

  // Called by a team. It stores the new token's key and value in the cache, and
  // in `page` too, so that no block waits to read them back.
  __device__ void AddToken(const SequenceChunk& chunk, Attention::Page& page) {
    const int position = chunk.first_position;
    const auto add = [&](KvPart part, const Matrix& from, const Rotation& by) {
      const T* source = HeadOf(from, chunk.first_row, kv_head_);
      T* cached = KvVector<T>(op_.cache, op_.step.PageTables(chunk.slot),
                              kv_head_, part, position);
      T* fetched = page.vectors[FlatIndex2(static_cast<int>(part),
                                           position % kPageSize, kPageSize)];
#pragma unroll 1
      for (int i = threadIdx.x % kTeamThreads * 2; i < kHeadSize;
           i += 2 * kTeamThreads) {
        const Floats<2> pair = by.Apply<2>(source, i);
        Store<2>(pair, cached + i);
        Store<2>(pair, fetched + i);
      }
    };
    add(KvPart::kKeys, write_.keys,
        Rotation(write_.rotary_table, chunk.first_row));
    add(KvPart::kValues, write_.values, Rotation());
    SyncTeam();
  }

  // The same for a cache that HoldsBytes. A warp takes a whole vector.
  __device__ void AddTokenAsBytes(const SequenceChunk& chunk,
                                  Attention::Page& page) {
    const int position = chunk.first_position;
#pragma unroll 1
    for (int index = Slice(); index < 2; index += kSlices) {
      const auto part = static_cast<KvPart>(index);
      const bool is_key = part == KvPart::kKeys;
      T* fetched =
          page.vectors[FlatIndex2(index, position % kPageSize, kPageSize)];
      StoreBytes<2>(
          HeadOf(is_key ? write_.keys : write_.values, chunk.first_row,
                 kv_head_),
          is_key ? Rotation(write_.rotary_table, chunk.first_row) : Rotation(),
          op_.cache,
          KvByteVector(op_.cache, op_.step.PageTables(chunk.slot), kv_head_,
                       part, position),
          [&](int element, const Floats<2>& pair) {
            Store<2>(pair, fetched + element);
          });
    }
    SyncTeam();
  }

  // Leaves each team's result in shared memory, behind a barrier.
  __device__ void Attend(const ContextPart& part) {
    const SequenceChunk& chunk = part.chunk;
    const int position = chunk.first_position;
    const int last_page = position / kPageSize;
    const int cached_tokens = Writes() ? position : position + 1;
    const int32_t* page_table = op_.step.PageTables(chunk.slot);
    auto& team = shared_.teams[Team()];
    const bool widens = HoldsBytes(op_.cache);
    const auto fetch = [&](int page, int buffer) {
      if (page < part.end_page) {
        if (widens) {
          team.pages[buffer].template FetchBytes<kSlices>(
              Slice(), op_.cache, page_table, kv_head_, page, cached_tokens);
        } else {
          team.pages[buffer].template Fetch<kSlices>(
              Slice(), op_.cache, page_table, kv_head_, page, cached_tokens);
        }
      }
      CommitCopies();
    };
    const int first_page = part.first_page + Team();
    fetch(first_page, 0);
    WithType(op_.queries.dtype, [&]<typename U>() {
      LoadQueries<U>(chunk.first_row,
                     /*stores_rotated=*/last_page < part.end_page);
    });
    __syncthreads();

    Attention attention(op_, Slice());
    attention.SetQueries(shared_.queries);
    attention.SetKeys(0, op_.rules.FirstKey(position), position + 1);
    attention.SetKeys(1, op_.rules.FirstKey(position), position + 1);
    for (int page = first_page, buffer = 0; page < part.end_page;
         page += kTeams, buffer ^= 1) {
      fetch(page + kTeams, buffer ^ 1);
      WaitForCopies<1>();
      if (widens)
        team.pages[buffer].template Widen<kSlices>(Slice(), op_.cache.dtype);
      SyncTeam();
      if (page == last_page && Writes()) {
        widens ? AddTokenAsBytes(chunk, team.pages[buffer])
               : AddToken(chunk, team.pages[buffer]);
      }
      attention.template Attend<1>(&team.pages[buffer], page * kPageSize);
      SyncTeam();  // The buffer is written next.
    }
    if (op_.sinks != nullptr && last_page < part.end_page && Team() == 0) {
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const int query = std::min(Attention::QueryIndex(i), num_queries_ - 1);
        attention.AddSink(op_, i, first_head_ + query);
      }
    }
    attention.Finish();

#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const int query = Attention::QueryIndex(i);
      if (query >= num_queries_) continue;
      attention.ForEachOutputPair(i, [&](int element, float x, float y) {
        Store<2>({x, y}, &team.result.outputs[query][element]);
      });
      if (threadIdx.x % 4 == 0 && Slice() == 0)
        team.result.log_weights[query] = attention.LogWeight(i);
    }
    __syncthreads();
  }

  // A share has one place for the context that starts in it and goes on, and
  // one for the context that it continues.
  __device__ Partial<kHeadSize>& PartialOf(const ContextPart& part,
                                           int split) const {
    return static_cast<Partial<kHeadSize>*>(resources_.scratch)[FlatIndex3(
        part.first_share + split, blockIdx.x, int{split == 0}, gridDim.x, 2)];
  }

  // Turns the teams' results into the output, or into a part of it. It ends
  // with shared memory free for the next context.
  __device__ void Deliver(const ContextPart& part) {
    const auto store = [&](const Floats<2>& pair, int query, int element) {
      StoreAs<2>(pair, op_.output.dtype, op_.output.data,
                 part.chunk.first_row * op_.output.row_stride +
                     FlatIndex2(first_head_ + query, element, kHeadSize));
    };
    const auto of_team = [&](int i) -> auto& {
      return shared_.teams[i].result;
    };
    const auto of_split = [&](int i) -> auto& { return PartialOf(part, i); };
    ForEvery<2>([&](int query, int element) {
      const Merged<2> merged =
          Merge<2, kTeams>(kTeams, of_team, query, element);
      if (part.num_shares == 1) return store(merged.outputs, query, element);
      Partial<kHeadSize>& partial = of_split(blockIdx.y - part.first_share);
      Store<2>(merged.outputs, &partial.outputs[query][element]);
      if (element == 0) partial.log_weights[query] = merged.log_weight;
    });
    __syncthreads();
    if (part.num_shares == 1) return;

    if (threadIdx.x == 0) {
      shared_.is_last = IsLastToArrive(
          resources_.counters +
              FlatIndex2(part.first_share, blockIdx.x, gridDim.x),
          part.num_shares);
    }
    __syncthreads();
    if (!shared_.is_last) return;
    ForEvery<4>([&](int query, int element) {
      const Floats<4> merged =
          Merge<4, 8>(part.num_shares, of_split, query, element).outputs;
      // The output is aligned only for pairs.
      store({merged[0], merged[1]}, query, element);
      store({merged[2], merged[3]}, query, element + 2);
    });
  }

  const AttentionOp& op_;
  const KvWriteOp& write_;
  const DecodeResources& resources_;
  const Tuning& tuning_;
  Shared& shared_;
  int kv_head_;
  int first_head_;
  int num_queries_;
};

template <typename T, int kHeadSize, int kTeams>
__global__
__launch_bounds__(DecodeBlock<T, kHeadSize, kTeams>::kThreads) void Decode(
    const __grid_constant__ DecodeArguments arguments) {
  DecodeBlock<T, kHeadSize, kTeams>(arguments).Run();
}

// Returns use(kernel, grid).
template <typename Use>
cudaError_t WithKernel(const AttentionOp& op, const Tuning& tuning, int shares,
                       Use use) {
  return ForTypeAndHeadSize(op, [&]<typename T, int kHeadSize>() {
    return ForTile<T, kTuned.decode_teams, kDecodeTeams>(
        tuning.decode_teams, [&]<int kMostTeams>() {
          // Larger heads leave shared memory for fewer teams.
          constexpr int kTeams = std::min(
              kMostTeams, static_cast<int>(std::bit_floor(512U / kHeadSize)));
          using Block = DecodeBlock<T, kHeadSize, kTeams>;
          return use(
              Decode<T, kHeadSize, kTeams>,
              Grid{.blocks = NumHeadSets(op),
                   .blocks_y = shares,
                   .threads = Block::kThreads,
                   .dynamic_shared_bytes = sizeof(typename Block::Shared)});
        });
  });
}

}  // namespace

cudaError_t CountResidentDecodeBlocks(const AttentionOp& op,
                                      const Tuning& tuning, int* blocks) {
  return WithKernel(
      op, tuning, /*shares=*/1, [&](auto kernel, const Grid& grid) {
        const cudaError_t error = AllowSharedMemory(kernel, grid);
        if (error != cudaSuccess) return error;
        return cudaOccupancyMaxActiveBlocksPerMultiprocessor(
            blocks, kernel, grid.threads, grid.dynamic_shared_bytes);
      });
}

cudaError_t LaunchDecodeAttention(const AttentionOp& op, const KvWriteOp* write,
                                  const DecodeResources& resources,
                                  const Tuning& tuning, cudaStream_t stream) {
  const DecodeArguments arguments = {op,
                                     write == nullptr ? KvWriteOp{} : *write,
                                     resources, tuning, GroupSize(op)};
  return WithKernel(op, tuning, resources.shares,
                    [&](auto kernel, const Grid& grid) {
                      return LaunchKernel(kernel, grid, stream, arguments);
                    });
}

}  // namespace tenon::kernels::cuda
