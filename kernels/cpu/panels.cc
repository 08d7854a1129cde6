// Moves rows into and out of panels.

#include "kernels/cpu/panels.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "common/float_convert.h"
#include "kernels/cpu/cpu_ops.h"

namespace tenon::kernels::cpu {
namespace {

template <typename Bits>
void PackRows(const WeightMatrix& matrix, int64_t first_row, int64_t num_rows,
              const std::byte* rows) {
  // Keeps the part of a panel being written in the first-level cache.
  constexpr int64_t kColumnsPerPass = 128;
  const int width = PanelWidth();
  const int64_t columns = matrix.columns;
  for (int64_t group = 0; group < num_rows; group += width) {
    for (int64_t begin = 0; begin < columns; begin += kColumnsPerPass) {
      const int64_t end = std::min(columns, begin + kColumnsPerPass);
      for (int64_t r = group; r < std::min(num_rows, group + width); ++r) {
        const std::byte* from = rows + r * columns * sizeof(Bits);
        Bits* to = static_cast<Bits*>(matrix.data) +
                   PanelOffset(first_row + r, columns, matrix.dtype, width);
#pragma GCC unroll 8
        for (int64_t i = begin; i < end; ++i) {
          std::memcpy(to + i * width, from + i * sizeof(Bits), sizeof(Bits));
        }
      }
    }
  }
}

}  // namespace

void PackWeightRows(const WeightMatrix& matrix, int64_t first_row,
                    int64_t num_rows, const void* host_rows) {
  const auto* rows = static_cast<const std::byte*>(host_rows);
  if (SizeOf(matrix.dtype) == sizeof(uint16_t)) {
    PackRows<uint16_t>(matrix, first_row, num_rows, rows);
  } else {
    PackRows<uint32_t>(matrix, first_row, num_rows, rows);
  }
}

// Reading from panels lets a tied output matrix be the embedding table too.
void Run(const EmbedOp& op, const StepShape& shape, const Threads& threads) {
  const WeightMatrix& table = op.table;
  const int width = PanelWidth();
  threads.ForEachRow(op.rows.In(shape), table.columns, [&](int64_t row) {
    const int64_t first = PanelOffset(table.RowFor(op.ids[row]), table.columns,
                                      table.dtype, width);
    float* output = RowOf(op.output, row);
    for (int64_t i = 0; i < table.columns; ++i) {
      output[i] = LoadFloat(table.data, table.dtype, first + i * width);
    }
  });
}

}  // namespace tenon::kernels::cpu
