// Paged causal attention with a running softmax.
//
// A task takes the queries that share one KV head, so it reads that head once.
// It walks the context in spans that start at fixed positions, so a query's
// bits do not depend on which others came with it or on where its prompt was
// cut.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "common/index.h"
#include "hwy/cache_control.h"
#include "kernels/cpu/cpu_ops.h"
#include "kernels/cpu/kv_pages.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/attention.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"
#include "kernels/cpu/vector-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr int kSpan = 128;
constexpr int kTaskQueries = 48;
constexpr int kWidestTile = 4 * kLanes;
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

// The first tile over a span finds it in memory. With kFetch it asks for these
// keys' values and for the next keys, since pages are too short and scattered
// for the processor to guess.
template <int kRows, bool kFetch>
HWY_NOINLINE void ScoreKeys(const SpanWork& work) {
  constexpr int kVectors = TileVectors(kRows);
  const int last_vector = (work.visible - 1) / kLanes * kLanes;
  for (int first = 0; first < work.visible; first += kVectors * kLanes) {
    const float* keys[kVectors];
    const float* values[kVectors];
    const float* next_keys[kVectors];
    for (int v = 0; v < kVectors; ++v) {
      // Past the last key there may be no page; those scores are masked.
      const int position =
          work.first_position + std::min(first + v * kLanes, last_vector);
      keys[v] = work.pages.Key(position);
      values[v] = work.pages.Values(position);
      next_keys[v] = work.pages.Key(
          std::min(position + kVectors * kLanes, work.last_position));
    }
    RegisterTile<kRows, kVectors> tile;
    tile.Clear();
    for (int i = 0; i < work.head_size; ++i) {
      Vector row[kVectors];
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        if (kFetch && v * kLanes % kPageSize == 0) {
          hwy::Prefetch(values[v] + i * kPageSize);
          hwy::Prefetch(next_keys[v] + i * kPageSize);
        }
        row[v] = hn::LoadU(kFloats, keys[v] + i * kPageSize);
      }
      tile.Add(work.queries + i, work.stride, row);
    }
    tile.Store(work.scores + first, kSpan);
  }
}

// Adds the span's values [begin, end) to kRows rows, from `first_row` on.
template <int kRows>
HWY_NOINLINE void AddWeightedValues(const SpanWork& work, int first_row,
                                    int begin, int end) {
  float* const sums = work.sums + first_row * work.stride;
  const float* const weights = work.scores + first_row * kSpan;
  constexpr int kVectors = TileVectors(kRows);
  for (int first = 0; first < work.head_size; first += kVectors * kLanes) {
    RegisterTile<kRows, kVectors> tile;
    tile.Load(sums + first, work.stride);
    for (int t = begin; t < end;) {
      const float* values = work.pages.Values(work.first_position + t) + first;
      const int page_end = std::min(RoundUp(t + 1, kPageSize), end);
      for (; t < page_end; ++t, values += work.head_size) {
        Vector row[kVectors];
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) {
          row[v] = hn::LoadU(kFloats, values + v * kLanes);
        }
        tile.Add(weights + t, kSpan, row);
      }
    }
    tile.Store(sums + first, work.stride);
  }
}

// One query's softmax so far.
struct RunningSoftmax {
  float max = -INFINITY;
  float total = 0;

  // Turns the first `visible` scores into weights, and brings the query's
  // earlier `sums` to the same scale.
  void Update(float* scores, int visible, float* sums, int size) {
    const int count = RoundUp(visible, kLanes);
    std::fill(scores + visible, scores + count, -INFINITY);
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
    if (new_max != max) {
      const Vector shrink = ExpOfNegative(Splat(max - new_max));
      total *= hn::GetLane(shrink);
      for (int i = 0; i < size; i += kLanes) {
        hn::StoreU(hn::Mul(hn::LoadU(kFloats, sums + i), shrink), kFloats,
                   sums + i);
      }
    }
    max = new_max;
    total += hn::ReduceSum(kFloats, added);
  }
};

// A chunk's queries for one KV head are numbered token * group + head in group.
void Attend(const AttentionOp& op, const SequenceChunk& chunk, int kv_head,
            int group, int first_query, float* scratch) {
  const int count =
      std::min(kTaskQueries, chunk.num_tokens * group - first_query);
  const int size = op.cache.head_size;
  const int stride = RoundUp(size, kWidestTile);
  float* const queries = scratch;
  float* const sums = queries + kTaskQueries * stride;
  float* const scores = sums + kTaskQueries * stride;
  static_assert(2 * kTaskQueries * kMaxHeadSize + kMaxTileRows * kSpan <=
                kScratchFloats);
  const auto head_in = [&](const Matrix& matrix, int q) {
    return RowOf(matrix, chunk.first_row + (first_query + q) / group) +
           FlatIndex3(kv_head, (first_query + q) % group, 0, group, size);
  };

  int contexts[kTaskQueries];
  RunningSoftmax softmax[kTaskQueries];
  std::fill_n(sums, count * stride, 0.0f);
  for (int q = 0; q < count; ++q) {
    contexts[q] = chunk.first_position + (first_query + q) / group + 1;
    const float* query = head_in(op.queries, q);
    ForEachVector(size, [&](int64_t i, int lanes) HWY_ATTR {
      StoreSome(hn::Mul(LoadSome(query + i, lanes), Splat(op.scale)),
                queries + q * stride + i, lanes);
    });
  }

  const HeadPages pages(op.cache, op.step.PageTable(chunk.slot), kv_head);
  for (int span = 0; span < contexts[count - 1]; span += kSpan) {
    for (int first = 0; first < count; first += kMaxTileRows) {
      const int rows = std::min(kMaxTileRows, count - first);
      const SpanWork work = {
          .pages = pages,
          .head_size = size,
          .first_position = span,
          .visible = std::min(kSpan, contexts[first + rows - 1] - span),
          .last_position = contexts[count - 1] - 1,
          .queries = queries + first * stride,
          .sums = sums + first * stride,
          .stride = stride,
          .scores = scores};
      if (work.visible <= 0) continue;
      WithTileRows(rows, [&](auto n) HWY_ATTR {
        constexpr int kRows = decltype(n)::value;
        first == 0 ? ScoreKeys<kRows, true>(work)
                   : ScoreKeys<kRows, false>(work);
      });
      const auto visible_to = [&](int r) {
        return std::clamp(contexts[first + r] - span, 0, kSpan);
      };
      for (int r = 0; r < rows; ++r) {
        softmax[first + r].Update(scores + r * kSpan, visible_to(r),
                                  work.sums + r * stride, size);
      }
      // No row may touch a later token's values, even with a weight of zero:
      // they could be NaN.
      WithTileRows(rows, [&](auto n) HWY_ATTR {
        AddWeightedValues<decltype(n)::value>(work, 0, 0, visible_to(0));
      });
      for (int r = 1; r < rows; ++r) {
        if (visible_to(r) > visible_to(0))
          AddWeightedValues<1>(work, r, visible_to(0), visible_to(r));
      }
    }
  }

  for (int q = 0; q < count; ++q) {
    float* output = head_in(op.output, q);
    const Vector inverse_total = Splat(1 / softmax[q].total);
    ForEachVector(size, [&](int64_t i, int lanes) HWY_ATTR {
      StoreSome(hn::Mul(LoadSome(sums + q * stride + i, lanes), inverse_total),
                output + i, lanes);
    });
  }
}

void RunAttention(const AttentionOp& op, const StepShape& shape,
                  const Threads& threads) {
  const int kv_heads = op.cache.num_kv_heads;
  const int group = op.queries.columns / op.cache.head_size / kv_heads;
  // One task for each row and KV head. Those in whose row a run of
  // kTaskQueries queries starts do that run, and the others nothing.
  threads.pool->Run(shape.num_tokens * kv_heads,
                    [&](int task, int thread) HWY_ATTR {
                      const int row = task % shape.num_tokens;
                      const SequenceChunk& chunk = op.step.ChunkOfRow(row);
                      const int row_begin = (row - chunk.first_row) * group;
                      for (int first = RoundUp(row_begin, kTaskQueries);
                           first < row_begin + group; first += kTaskQueries) {
                        Attend(op, chunk, task / shape.num_tokens, group, first,
                               threads.Scratch(thread));
                      }
                    });
}

}  // namespace
}  // namespace tenon::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::cpu {

HWY_EXPORT(RunAttention);
void Run(const AttentionOp& op, const StepShape& shape,
         const Threads& threads) {
  HWY_DYNAMIC_DISPATCH(RunAttention)(op, shape, threads);
}

}  // namespace tenon::kernels::cpu
#endif  // HWY_ONCE
