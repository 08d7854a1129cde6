#include <cstdint>

#include "kernels/cuda/elements.cuh"
#include "kernels/cuda/kv_layout.cuh"
#include "kernels/cuda/kv_write.h"
#include "kernels/cuda/launch.cuh"

namespace tenon::kernels::cuda {
namespace {

__global__ void FillRotaryTable(RotaryTableOp op) {
  const int64_t half = op.output.columns / 2;
  const float position = static_cast<float>(op.positions[blockIdx.x]);
  float* row = RowOf<float>(op.output, blockIdx.x);
  const float* frequencies = op.FrequenciesFor(blockIdx.x);
  ForEachColumn<1>(half, [&](int64_t i) {
    float sine;
    float cosine;
    // Angles reach the context length, far past where __sincosf is accurate.
    sincosf(position * frequencies[i], &sine, &cosine);
    row[i] = op.magnitude * cosine;
    row[half + i] = op.magnitude * sine;
  });
}

// Loads from `element` of a head, rotated if there is a row of the table.
template <int kWidth, typename T>
__device__ Floats<kWidth> LoadRotated(const T* head, int element, int half,
                                      const float* table_row) {
  Floats<kWidth> x = Load<kWidth>(head + element);
  if (table_row == nullptr || element >= 2 * half) return x;
  const bool is_lower = element < half;
  const int angle = is_lower ? element : element - half;
  const Floats<kWidth> partner =
      Load<kWidth>(head + (is_lower ? angle + half : angle));
  const Floats<kWidth> cosine = Load<kWidth>(table_row + angle);
  const Floats<kWidth> sine = Load<kWidth>(table_row + half + angle);
#pragma unroll
  for (int i = 0; i < kWidth; ++i) {
    x[i] = x[i] * cosine[i] + (is_lower ? -partner[i] : partner[i]) * sine[i];
  }
  return x;
}

// The `columns` of a token are its keys, its values and then any queries.
template <typename T, int kWidth>
__global__ void RotateAndWrite(KvWriteOp op, int64_t columns) {
  const int64_t row = blockIdx.x;
  const int head_size = op.cache.head_size;
  const int kv_heads = op.cache.num_kv_heads;
  const int half = static_cast<int>(op.rotary_table.columns / 2);
  const float* table_row = op.rotary_table.data == nullptr
                               ? nullptr
                               : RowOf<float>(op.rotary_table, row);
  const auto in_cache = [&](KvPart part, int head) {
    return KvVector<T>(op.cache,
                       op.step.PageTable(op.step.ChunkOfRow(row).slot), head,
                       part, op.step.positions[row]);
  };
  ForEachColumn<kWidth>(columns, [&](int column) {
    const int element = column % head_size;
    const auto move = [&](const Matrix& from, int head, const float* rotation,
                          T* to) {
      const T* source = RowOf<T>(from, row) + FlatIndex2(head, 0, head_size);
      Store<kWidth>(LoadRotated<kWidth>(source, element, half, rotation),
                    to + element);
    };
    int head = column / head_size;
    if (head < kv_heads) {
      move(op.keys, head, table_row, in_cache(KvPart::kKeys, head));
    } else if (head < 2 * kv_heads) {
      head -= kv_heads;
      move(op.values, head, nullptr, in_cache(KvPart::kValues, head));
    } else {
      head -= 2 * kv_heads;
      move(op.queries, head, table_row,
           RowOf<T>(op.rotated_queries, row) + FlatIndex2(head, 0, head_size));
    }
  });
}

}  // namespace

cudaError_t Launch(const RotaryTableOp& op, const StepShape& shape,
                   cudaStream_t stream) {
  return LaunchKernel(FillRotaryTable,
                      RowGrid(op.rows.In(shape), op.output.columns / 2, 1),
                      stream, op);
}

cudaError_t Launch(const KvWriteOp& op, const StepShape& shape,
                   cudaStream_t stream) {
  const int64_t columns = op.keys.columns + op.values.columns +
                          (op.queries.data == nullptr ? 0 : op.queries.columns);
  const bool wide = op.cache.head_size % kWide == 0 &&
                    op.rotary_table.columns % (2 * kWide) == 0 &&
                    AreWide(op.cache.data, op.keys, op.values, op.rotary_table,
                            op.queries, op.rotated_queries);
  return ForTypeAndWidth(op.cache.dtype, wide, [&]<typename T, int kWidth>() {
    return LaunchKernel(RotateAndWrite<T, kWidth>,
                        RowGrid(shape.num_tokens, columns, kWidth), stream, op,
                        columns);
  });
}

}  // namespace tenon::kernels::cuda
