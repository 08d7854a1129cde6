// Searches of a row of logits that need no sort. Each is called by a whole
// block of kSearchThreads, and every thread receives the result. They sum
// integers, so the order of additions cannot change it.

#ifndef TENON_KERNELS_CUDA_LOGIT_SEARCH_CUH_
#define TENON_KERNELS_CUDA_LOGIT_SEARCH_CUH_

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>

#include "common/index.h"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/reduce.cuh"

namespace tenon::kernels::cuda {

inline constexpr int kSearchThreads = kWarpSize * kWarpSize;

// Calls visit(token, logit) for `first` and every `stride`-th token after it,
// below `end`.
template <typename Visit>
__device__ void ForEachLogit(const float* logits, int first, int end,
                             int stride, Visit visit) {
  // Loading several before using any hides the latency of memory.
  constexpr int kBatch = 8;
  for (; first < end; first += kBatch * stride) {
    float batch[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      const int token = first + i * stride;
      batch[i] = token < end ? logits[token] : 0;
    }
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      const int token = first + i * stride;
      if (token < end) visit(token, batch[i]);
    }
  }
}

// Shares the first `count` logits out among the block's threads.
template <typename Visit>
__device__ void ForEachLogit(const float* logits, int count, Visit visit) {
  ForEachLogit(logits, threadIdx.x, count, kSearchThreads, visit);
}

// An integer that compares as `logit` does.
__device__ inline uint32_t KeyOf(float logit) {
  const uint32_t bits = __float_as_uint(logit == 0 ? 0.0f : logit);
  return bits >> 31 ? ~bits : bits | 0x80000000;
}

__device__ inline float LogitOf(uint32_t key) {
  return __uint_as_float(key >> 31 ? key & 0x7FFFFFFF : ~key);
}

// The lanes' amounts, laid end to end.
class LaneIntervals {
 public:
  __device__ explicit LaneIntervals(uint64_t amount)
      : amount_(amount), end_(amount) {
#pragma unroll
    for (int distance = 1; distance < kWarpSize; distance *= 2) {
      const uint64_t before = __shfl_up_sync(kAllLanes, end_, distance);
      if (static_cast<int>(threadIdx.x % kWarpSize) >= distance) end_ += before;
    }
  }

  __device__ uint64_t total() const {
    return __shfl_sync(kAllLanes, end_, kWarpSize - 1);
  }

  // Returns the lane whose interval holds `offset`, which is below the total,
  // and makes `offset` relative to that interval.
  __device__ int Enter(uint64_t& offset) const {
    const int lane = __popc(__ballot_sync(kAllLanes, end_ <= offset));
    offset -= __shfl_sync(kAllLanes, end_ - amount_, lane);
    return lane;
  }

 private:
  uint64_t amount_;
  uint64_t end_;
};

// Like LaneIntervals, for an amount from each warp of the block.
__device__ inline LaneIntervals WarpIntervals(uint64_t thread_amount) {
  __shared__ uint64_t of_warp[kWarpSize];
  const uint64_t amount = WarpReduce(thread_amount, Sum());
  if (threadIdx.x % kWarpSize == 0) of_warp[threadIdx.x / kWarpSize] = amount;
  __syncthreads();
  const LaneIntervals intervals(of_warp[threadIdx.x % kWarpSize]);
  __syncthreads();  // The next call overwrites of_warp.
  return intervals;
}

// Shared memory adds 32 bits atomically in hardware, but not 64.
struct AtomicSum {
  uint32_t low;
  uint32_t high;

  __device__ void Add(uint64_t amount) {
    const auto low_part = static_cast<uint32_t>(amount);
    const bool carry = atomicAdd(&low, low_part) > ~low_part;
    const uint32_t high_part = static_cast<uint32_t>(amount >> 32) + carry;
    if (high_part != 0) atomicAdd(&high, high_part);
  }
  __device__ uint64_t value() const { return uint64_t{high} << 32 | low; }
};

// In both searches, each of `count` tokens takes an interval of length
// measure(logit), and choose(total length) gives an offset below that total,
// which must not be 0.

// With the largest logits first, returns the logit whose interval holds the
// offset. Each pass over the row settles ten more bits of it.
template <typename Measure, typename Choose>
__device__ float FindLogit(const float* logits, int count, Measure measure,
                           Choose choose) {
  constexpr int kDigitBits = 10;
  static_assert(1 << kDigitBits == kSearchThreads);
  __shared__ AtomicSum bins[kSearchThreads];

  // These are bits of the inverted key, which is least for the largest logit.
  uint32_t found = 0;
  uint32_t found_mask = 0;
  uint64_t offset = 0;
  for (int left = 32; left > 0; left -= kDigitBits) {
    const int shift = std::max(left - kDigitBits, 0);
    bins[threadIdx.x] = {};
    __syncthreads();
    ForEachLogit(logits, count, [&](int, float logit) {
      const uint32_t bits = ~KeyOf(logit);
      if ((bits & found_mask) != found) return;
      const uint64_t length = measure(logit);
      if (length != 0) bins[(bits ^ found) >> shift].Add(length);
    });
    __syncthreads();

    const LaneIntervals warps = WarpIntervals(bins[threadIdx.x].value());
    if (found_mask == 0) offset = choose(warps.total());
    const int first_bin = warps.Enter(offset) * kWarpSize;
    const LaneIntervals lanes(
        bins[first_bin + threadIdx.x % kWarpSize].value());
    found |= static_cast<uint32_t>(first_bin + lanes.Enter(offset)) << shift;
    found_mask = ~uint32_t{0} << shift;
    __syncthreads();  // The bins are cleared next.
  }
  return LogitOf(~found);
}

// With the tokens in the order of their ids, returns the one whose interval
// holds the offset. Each round keeps one warp's share of the candidates.
template <typename Measure, typename Choose>
__device__ int FindToken(const float* logits, int count, Measure measure,
                         Choose choose) {
  int first = 0;
  int end = count;
  uint64_t offset = 0;
  for (bool is_whole_row = true; end - first > 1; is_whole_row = false) {
    const int share = CeilDiv(end - first, kWarpSize);
    const int start = first + threadIdx.x / kWarpSize * share;
    uint64_t length = 0;
    ForEachLogit(logits, start + threadIdx.x % kWarpSize,
                 std::min(start + share, end), kWarpSize,
                 [&](int, float logit) { length += measure(logit); });
    const LaneIntervals warps = WarpIntervals(length);
    if (is_whole_row) offset = choose(warps.total());
    first += warps.Enter(offset) * share;
    end = std::min(first + share, end);
  }
  return first;
}

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_LOGIT_SEARCH_CUH_
