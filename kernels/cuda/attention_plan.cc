#include "kernels/cuda/attention_plan.h"

#include <algorithm>
#include <cstdint>

#include "common/dtype.h"
#include "common/index.h"

namespace tenon::kernels::cuda {
namespace {

// Three blocks fit on a multiprocessor. Two rounds of them even out contexts of
// different lengths.
constexpr int kBlocksPerMultiprocessor = 6;

bool IsAligned(const void* data, uintptr_t bytes) {
  return reinterpret_cast<uintptr_t>(data) % bytes == 0;
}

bool HasAlignedPairs(const Matrix& matrix) {
  return IsAligned(matrix.data, 4) && matrix.row_stride % 2 == 0;
}

// Each head of a split leaves its output and the logarithm of its weight.
int64_t BytesPerSplit(const AttentionOp& op, int64_t num_chunks) {
  return num_chunks * NumHeads(op) * (op.cache.head_size + 1) *
         SizeOf(DType::kF32);
}

}  // namespace

bool FitsTensorCores(const AttentionOp& op) {
  const KvCache& cache = op.cache;
  return (cache.dtype == DType::kF16 || cache.dtype == DType::kBF16) &&
         (cache.head_size == 32 || cache.head_size == 64 ||
          cache.head_size == 128) &&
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

int DecodeSplits(const AttentionOp& op, int num_chunks, int multiprocessors,
                 int64_t scratch_bytes) {
  const int64_t blocks = int64_t{num_chunks} * op.cache.num_kv_heads *
                         CeilDiv(GroupSize(op), kWarpQueries);
  const int64_t wanted =
      CeilDiv(multiprocessors * kBlocksPerMultiprocessor, blocks);
  const int64_t affordable = scratch_bytes / BytesPerSplit(op, num_chunks);
  return static_cast<int>(
      std::clamp<int64_t>(std::min(wanted, affordable), 1, kMaxSplits));
}

int64_t DecodeScratchBytes(const AttentionOp& op, int num_chunks, int splits) {
  return splits == 1 ? 0 : splits * BytesPerSplit(op, num_chunks);
}

int64_t MaxDecodeScratchBytes(const AttentionOp& op, int multiprocessors,
                              int64_t scratch_bytes) {
  int64_t most = 0;
  // More chunks never get more splits.
  for (int chunks = 1;; ++chunks) {
    const int splits = DecodeSplits(op, chunks, multiprocessors, scratch_bytes);
    if (splits == 1) return most;
    most = std::max(most, DecodeScratchBytes(op, chunks, splits));
  }
}

int MaxStretches(const AttentionOp& op) {
  return CeilDiv(op.step.pages_per_slot, kStretchTokens / kPageSize);
}

int64_t StretchScratchBytes(const AttentionOp& op, int num_chunks) {
  return MaxStretches(op) * BytesPerSplit(op, num_chunks);
}

int StretchSplits(const AttentionOp& op, const StepShape& shape,
                  int multiprocessors, int64_t scratch_bytes) {
  if (shape.num_chunks == 0 || HasPrefill(shape) ||
      StretchScratchBytes(op, shape.num_chunks) > scratch_bytes) {
    return 1;
  }
  const int wanted =
      DecodeSplits(op, shape.num_chunks, multiprocessors, scratch_bytes);
  return std::max(std::min(wanted, MaxStretches(op)), 1);
}

}  // namespace tenon::kernels::cuda
