// A block takes one split of one sequence's context, for up to kWarpQueries
// query heads that share a KV head. Its warps take the pages in turn, each at
// its own pace, and merge their results at the end. If a context has several
// splits, a second kernel merges those in the same way.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernels/cuda/attention_plan.h"
#include "kernels/cuda/decode_attention.h"
#include "kernels/cuda/elements.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/ptx.cuh"
#include "kernels/cuda/reduce.cuh"
#include "kernels/cuda/warp_attention.cuh"

namespace tenon::kernels::cuda {
namespace {

constexpr int kWarps = 4;
constexpr int kThreads = kWarps * kWarpSize;

struct DecodePlan {
  int heads;
  int group;
  int splits;
  float* split_outputs;      // [chunks, heads, splits, head size]
  float* split_log_weights;  // [chunks, heads, splits]
};

// The pages before a decoding token's window, which no split takes.
__device__ int SkippedPages(const AttentionOp& op, const SequenceChunk& chunk) {
  return op.rules.FirstKey(chunk.first_position) / kPageSize;
}

__device__ ContextSplit SplitWindow(const AttentionOp& op,
                                    const SequenceChunk& chunk, int splits) {
  return SplitContext(
      chunk.first_position + 1 - SkippedPages(op, chunk) * kPageSize, splits);
}

// A warp's part of shared memory.
template <typename T, int kHeadSize>
union WarpShared {
  // One is read while the other arrives.
  SharedPage<T, kHeadSize> pages[2];
  struct {
    float outputs[kWarpQueries][kHeadSize];
    float log_weights[kWarpQueries];
  } result;
};

// Returns an element of the block's output, and sets the block's log weight.
template <typename T, int kHeadSize>
__device__ float MergeWarps(const WarpShared<T, kHeadSize>* warps, int query,
                            int element, float& log_weight) {
  float largest = -INFINITY;
#pragma unroll
  for (int i = 0; i < kWarps; ++i) {
    largest = fmaxf(largest, warps[i].result.log_weights[query]);
  }
  float total = 0;
  float output = 0;
#pragma unroll
  for (int i = 0; i < kWarps; ++i) {
    const float weight = FastExp2(warps[i].result.log_weights[query] - largest);
    total += weight;
    output += weight * warps[i].result.outputs[query][element];
  }
  log_weight = largest + log2f(total);
  return output / total;
}

// blockIdx.x counts [chunk, KV head, part of the group], and blockIdx.y splits.
template <typename T, int kHeadSize>
__global__ __launch_bounds__(kThreads) void Decode(AttentionOp op,
                                                   DecodePlan plan) {
  using Attention = WarpAttention<T, kHeadSize>;
  const int parts = CeilDiv(plan.group, kWarpQueries);
  const int first_in_group = blockIdx.x % parts * kWarpQueries;
  const int kv_head = blockIdx.x / parts % op.cache.num_kv_heads;
  const int64_t chunk_index = blockIdx.x / parts / op.cache.num_kv_heads;
  const int split_index = blockIdx.y;

  const SequenceChunk& chunk = op.step.packet->chunks()[chunk_index];
  const int row = chunk.first_row;
  const int context = chunk.first_position + 1;
  const ContextSplit split = SplitWindow(op, chunk, plan.splits);
  if (chunk.num_tokens != 1 || split_index >= split.count) return;

  const int warp = threadIdx.x / kWarpSize;
  auto* warps = DynamicShared<WarpShared<T, kHeadSize>>();
  const int32_t* page_table = op.step.PageTable(chunk.slot);
  const int split_page =
      SkippedPages(op, chunk) + split_index * split.pages_each;
  const int first_page = split_page + warp;
  const int end_page =
      std::min(split_page + split.pages_each, CeilDiv(context, kPageSize));
  const auto fetch = [&](int page, int buffer) {
    if (page < end_page) {
      warps[warp].pages[buffer].Fetch(op.cache, page_table, kv_head, page,
                                      context);
    }
    CommitCopies();
  };
  fetch(first_page, 0);

  const int first_head = FlatIndex2(kv_head, first_in_group, plan.group);
  const int num_queries =
      std::min(plan.group - first_in_group, int{kWarpQueries});
  Attention attention(op);
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    // Spare places repeat the last head.
    const int head =
        first_head + std::min(Attention::QueryIndex(i), num_queries - 1);
    attention.SetQuery(
        i, RowOf<T>(op.queries, row) + FlatIndex2(head, 0, kHeadSize),
        op.rules.FirstKey(chunk.first_position), context);
  }

  int buffer = 0;
  for (int page = first_page; page < end_page; page += kWarps, buffer ^= 1) {
    fetch(page + kWarps, buffer ^ 1);
    WaitForCopies<1>();
    __syncwarp();
    attention.template Attend<1>(&warps[warp].pages[buffer], page * kPageSize);
    __syncwarp();  // The buffer is written next.
  }
  attention.Finish();

  auto& result = warps[warp].result;
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const int query = Attention::QueryIndex(i);
    if (query >= num_queries) continue;
    attention.ForEachOutputPair(i, [&](int element, float x, float y) {
      Store<2>({x, y}, &result.outputs[query][element]);
    });
    if (threadIdx.x % 4 == 0) {
      result.log_weights[query] = attention.LogWeight(i);
    }
  }
  __syncthreads();

  for (int i = threadIdx.x; i < num_queries * kHeadSize; i += kThreads) {
    const int head = first_head + i / kHeadSize;
    const int element = i % kHeadSize;
    float log_weight;
    const float output = MergeWarps(warps, i / kHeadSize, element, log_weight);
    if (split.count == 1) {
      RowOf<T>(op.output, row)[FlatIndex2(head, element, kHeadSize)] =
          static_cast<T>(output);
    } else {
      const int64_t place =
          FlatIndex3(chunk_index, head, split_index, plan.heads, plan.splits);
      plan.split_outputs[FlatIndex2(place, element, kHeadSize)] = output;
      if (element == 0) plan.split_log_weights[place] = log_weight;
    }
  }
}

// blockIdx.x counts [chunk, head], and a thread takes one element.
template <typename T, int kHeadSize>
__global__ __launch_bounds__(kHeadSize) void MergeSplits(AttentionOp op,
                                                         DecodePlan plan) {
  static_assert(kMaxSplits <= kWarpSize);
  const SequenceChunk& chunk =
      op.step.packet->chunks()[blockIdx.x / plan.heads];
  const int count = SplitWindow(op, chunk, plan.splits).count;
  if (chunk.num_tokens != 1 || count == 1) return;

  const int64_t first = FlatIndex2(int64_t{blockIdx.x}, 0, plan.splits);
  const int lane = threadIdx.x % kWarpSize;
  const float log_weight =
      lane < count ? plan.split_log_weights[first + lane] : -INFINITY;
  const float weight = FastExp2(log_weight - WarpReduce(log_weight, Max()));
  const float total = WarpReduce(weight, Sum());
  float output = 0;
#pragma unroll 8
  for (int i = 0; i < count; ++i) {
    output += __shfl_sync(kAllLanes, weight, i) *
              plan.split_outputs[FlatIndex2(first + i, threadIdx.x, kHeadSize)];
  }
  const int head = blockIdx.x % plan.heads;
  T* row = RowOf<T>(op.output, chunk.first_row);
  row[FlatIndex2(head, threadIdx.x, kHeadSize)] =
      static_cast<T>(output / total);
}

}  // namespace

cudaError_t LaunchDecodeAttention(const AttentionOp& op, const StepShape& shape,
                                  int splits, void* scratch,
                                  cudaStream_t stream) {
  const int64_t chunks = shape.num_chunks;
  DecodePlan plan = {
      .heads = NumHeads(op), .group = GroupSize(op), .splits = splits};
  if (splits > 1) {
    plan.split_outputs = static_cast<float*>(scratch);
    plan.split_log_weights =
        plan.split_outputs + chunks * op.queries.columns * splits;
  }
  return ForTypeAndHeadSize(op.cache, [&]<typename T, int kHeadSize>() {
    constexpr size_t kBytes = kWarps * sizeof(WarpShared<T, kHeadSize>);
    static_assert(kBytes <= kMaxSharedBytes);
    const Grid grid = {.blocks = chunks * op.cache.num_kv_heads *
                                 CeilDiv(plan.group, kWarpQueries),
                       .blocks_y = splits,
                       .threads = kThreads,
                       .dynamic_shared_bytes = kBytes};
    const cudaError_t error =
        LaunchKernel(Decode<T, kHeadSize>, grid, stream, op, plan);
    if (error != cudaSuccess || splits == 1) return error;
    return LaunchKernel(MergeSplits<T, kHeadSize>,
                        {.blocks = chunks * plan.heads, .threads = kHeadSize},
                        stream, op, plan);
  });
}

}  // namespace tenon::kernels::cuda
