#include "kernels/cuda/attention/attention_plan.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "common/base/index.h"
#include "common/ir/dtype.h"
#include "kernels/cuda/common/views.h"

namespace tenon::kernels::cuda {
namespace {

bool HasAlignedPairs(const Matrix& matrix) {
  return IsAligned(matrix.data, 2 * SizeOf(matrix.dtype)) &&
         matrix.row_stride % 2 == 0;
}

// For a part of a context, each head leaves its output and the logarithm of its
// weight.
int64_t PartialBytes(const AttentionOp& op, int64_t heads) {
  return heads * (op.cache.head_size + 1) * SizeOf(DType::kF32);
}

}  // namespace

DType TensorCoreType(const AttentionOp& op) {
  if (!HoldsBytes(op.cache)) return op.cache.dtype;
  return op.queries.dtype == DType::kBF16 ? DType::kBF16 : DType::kF16;
}

bool FitsTensorCores(const AttentionOp& op) {
  constexpr int kHeadSizes[] = {32, 64, 96, 128, 256, 512};
  const KvCache& cache = op.cache;
  return TensorCoreType(op) != DType::kF32 &&
         std::ranges::count(kHeadSizes, cache.head_size) != 0 &&
         op.distance_bias.table == nullptr && cache.page_size == kPageSize &&
         IsAligned(cache.data, 16) && HasAlignedPairs(op.queries) &&
         HasAlignedPairs(op.output);
}

bool HasPrefill(const StepShape& shape) {
  return shape.num_tokens > shape.num_chunks;
}

bool MayHaveDecode(const StepShape& shape) {
  // Otherwise the other chunks cannot hold all the tokens but one.
  return shape.num_chunks > 0 &&
         int64_t{shape.num_chunks - 1} * shape.longest_chunk + 1 >=
             shape.num_tokens;
}

int NumHeads(const AttentionOp& op) {
  return static_cast<int>(op.queries.columns / op.cache.head_size);
}

int GroupSize(const AttentionOp& op) {
  return NumHeads(op) / op.cache.num_kv_heads;
}

bool CanDecodeAndWrite(const AttentionOp& op, const KvWriteOp& write,
                       int rows) {
  const bool rotates = write.rotary_table.data != nullptr;
  if (!FitsTensorCores(op) || write.cache.data != op.cache.data ||
      write.cache.table.first_entry != op.cache.table.first_entry ||
      write.keys.dtype != TensorCoreType(op) ||
      write.rotary_table.columns % 4 != 0 ||
      (rotates && !IsSameView(write.rotated_queries, op.queries))) {
    return false;
  }
  // Scales are fetched four at a time, so the block of one set of heads would
  // read the new token's while that of another writes it.
  if (op.cache.dtype == DType::kI8 && GroupSize(op) > kWarpQueries)
    return false;
  return std::ranges::all_of(
      std::array{write.keys, write.values, write.queries, write.rotary_table},
      [&](const Matrix& input) {
        return HasAlignedPairs(input) && !Overlap(input, op.output, rows);
      });
}

int NumHeadSets(const AttentionOp& op) {
  return op.cache.num_kv_heads * CeilDiv(GroupSize(op), kWarpQueries);
}

int DecodeShares(const AttentionOp& op, int num_chunks, int blocks,
                 int64_t scratch_bytes) {
  const int64_t shares = std::min<int64_t>(
      {blocks / NumHeadSets(op), int64_t{num_chunks} * kMaxSplits,
       2 * scratch_bytes / DecodeScratchBytes(op, 2)});
  return static_cast<int>(std::max<int64_t>(shares, 1));
}

int64_t DecodeScratchBytes(const AttentionOp& op, int shares) {
  if (shares == 1) return 0;
  // Only the first and the last context of a share can be split.
  return int64_t{2} * shares * NumHeadSets(op) * PartialBytes(op, kWarpQueries);
}

int MaxStretches(const AttentionOp& op) {
  return CeilDiv(op.step.pages_per_slot, kStretchTokens / kPageSize);
}

int64_t StretchScratchBytes(const AttentionOp& op, int num_chunks) {
  return MaxStretches(op) *
         PartialBytes(op, int64_t{num_chunks} * NumHeads(op));
}

int StretchSplits(const AttentionOp& op, const StepShape& shape, int blocks,
                  int64_t scratch_bytes) {
  if (shape.num_chunks == 0 || HasPrefill(shape) ||
      StretchScratchBytes(op, shape.num_chunks) > scratch_bytes) {
    return 1;
  }
  const int wanted = CeilDiv(blocks, shape.num_chunks * NumHeadSets(op));
  return std::max(std::min({wanted, kMaxSplits, MaxStretches(op)}), 1);
}

}  // namespace tenon::kernels::cuda
