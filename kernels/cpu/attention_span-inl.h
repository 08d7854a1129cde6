// A few queries against one span of keys: the inner loops of attention.

#if defined(TENON_KERNELS_CPU_ATTENTION_SPAN_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef TENON_KERNELS_CPU_ATTENTION_SPAN_INL_H_
#undef TENON_KERNELS_CPU_ATTENTION_SPAN_INL_H_
#else
#define TENON_KERNELS_CPU_ATTENTION_SPAN_INL_H_
#endif

#include <algorithm>
#include <cmath>

#include "common/index.h"
#include "hwy/cache_control.h"
#include "hwy/highway.h"
#include "kernels/cpu/cpu_ops.h"
#include "kernels/cpu/kv_pages.h"
#include "kernels/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::cpu::HWY_NAMESPACE {

inline constexpr int kSpan = 128;
inline constexpr int kWidestTile = 4 * kLanes;
static_assert(kPageSize % kLanes == 0 && kSpan % kWidestTile == 0);
static_assert(kWidestTile <= kMinHeadSize * kPageSize);

// Up to kMaxTileRows queries against the first `visible` keys of one span.
struct SpanWork {
  const HeadPages& pages;
  int head_size;
  int first_position;
  int visible;
  // The last position that the task will read.
  int last_position;
  // Rows of `stride` floats.
  const float* queries;
  float* sums;
  int stride;
  // Rows of kSpan floats.
  float* scores;
};

// The first tile over a span finds it in memory, in pages that are too short
// and scattered for the processor to guess. With kFetch, scoring asks for the
// span's values and adding those for the next span's keys, so that memory is
// never idle.
template <int kRows, bool kFetch>
HWY_NOINLINE void ScoreKeys(const SpanWork& work) {
  constexpr int kVectors = TileVectors(kRows);
  const int last_vector = (work.visible - 1) / kLanes * kLanes;
  for (int first = 0; first < work.visible; first += kVectors * kLanes) {
    const float* keys[kVectors];
    const float* values[kVectors];
    for (int v = 0; v < kVectors; ++v) {
      // Past the last key there may be no page; those scores are masked.
      const int position =
          work.first_position + std::min(first + v * kLanes, last_vector);
      keys[v] = work.pages.Key(position);
      values[v] = work.pages.Values(position);
    }
    RegisterTile<kRows, kVectors> tile;
    tile.Clear();
    for (int i = 0; i < work.head_size; ++i) {
      Vector row[kVectors];
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        if (kFetch && v * kLanes % kPageSize == 0) {
          hwy::Prefetch(values[v] + i * kPageSize);
        }
        row[v] = hn::LoadU(kFloats, keys[v] + i * kPageSize);
      }
      tile.Add(work.queries + i, work.stride, row);
    }
    tile.Store(work.scores + first, kSpan);
  }
}

// Adds the span's values [begin, end) to kRows rows, from `first_row` on.
template <int kRows, bool kFetch>
HWY_NOINLINE void AddWeightedValues(const SpanWork& work, int first_row,
                                    int begin, int end) {
  float* const sums = work.sums + first_row * work.stride;
  const float* const weights = work.scores + first_row * kSpan;
  const int size = work.head_size;
  constexpr int kVectors = TileVectors(kRows);
  for (int first = 0; first < size; first += kVectors * kLanes) {
    RegisterTile<kRows, kVectors> tile;
    tile.Load(sums + first, work.stride);
    for (int t = begin; t < end;) {
      const int position = work.first_position + t;
      const float* values = work.pages.Values(position) + first;
      const int later = std::min(position + kSpan, work.last_position);
      const float* next_keys =
          kFetch ? work.pages.Key(later - later % kPageSize) + first * kPageSize
                 : nullptr;
      const int page_end = std::min(RoundUp(t + 1, kPageSize), end);
      for (; t < page_end; ++t, values += size) {
        Vector row[kVectors];
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) {
          if (kFetch && v * kLanes % kPageSize == 0) {
            hwy::Prefetch(next_keys);
            next_keys += kPageSize;
          }
          row[v] = hn::LoadU(kFloats, values + v * kLanes);
        }
        tile.Add(weights + t, kSpan, row);
      }
    }
    tile.Store(sums + first, work.stride);
  }
}

HWY_INLINE void Scale(float* sums, int size, float factor) {
  for (int i = 0; i < size; i += kLanes) {
    hn::StoreU(hn::Mul(hn::LoadU(kFloats, sums + i), Splat(factor)), kFloats,
               sums + i);
  }
}

HWY_INLINE float ExpOfNegative(float x) {
  return hn::GetLane(ExpOfNegative(Splat(x)));
}

// One query's softmax over some of its keys. It goes with the sums of their
// values, weighted likewise: `size` floats, with room for whole vectors.
struct RunningSoftmax {
  float max = -INFINITY;
  float total = 0;

  // Turns the scores in [begin, end) into weights and those before into zeros,
  // and brings the earlier `sums` to the same scale.
  void Update(float* scores, int begin, int end, float* sums, int size) {
    if (begin >= end) return std::fill(scores, scores + end, 0.0f);
    const int count = RoundUp(end, kLanes);
    std::fill(scores, scores + begin, -INFINITY);
    std::fill(scores + end, scores + count, -INFINITY);
    Vector largest = Splat(max);
    for (int i = 0; i < count; i += kLanes) {
      largest = hn::Max(largest, hn::LoadU(kFloats, scores + i));
    }
    const float new_max = hn::ReduceMax(kFloats, largest);
    Vector added = Splat(0);
    for (int i = 0; i < count; i += kLanes) {
      const Vector weights = ExpOfNegative(
          hn::Sub(hn::LoadU(kFloats, scores + i), Splat(new_max)));
      hn::StoreU(weights, kFloats, scores + i);
      added = hn::Add(added, weights);
    }
    Raise(new_max, sums, size);
    total += hn::ReduceSum(kFloats, added);
  }

  // Takes in the result for later keys.
  void Merge(const RunningSoftmax& later, const float* later_sums, float* sums,
             int size) {
    if (later.total == 0) return;
    Raise(std::max(max, later.max), sums, size);
    const float factor = ExpOfNegative(later.max - max);
    total += later.total * factor;
    for (int i = 0; i < size; i += kLanes) {
      hn::StoreU(hn::MulAdd(hn::LoadU(kFloats, later_sums + i), Splat(factor),
                            hn::LoadU(kFloats, sums + i)),
                 kFloats, sums + i);
    }
  }

 private:
  HWY_INLINE void Raise(float new_max, float* sums, int size) {
    if (new_max != max && total != 0) {
      const float shrink = ExpOfNegative(max - new_max);
      total *= shrink;
      Scale(sums, size, shrink);
    }
    max = new_max;
  }
};

}  // namespace tenon::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // TENON_KERNELS_CPU_ATTENTION_SPAN_INL_H_
