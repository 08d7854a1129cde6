// d = activation(a · b + bias). Every element of d is one chain of fused
// multiply-adds in the order of k, whether a has one row or a thousand.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "common/float_convert.h"
#include "common/index.h"
#include "hwy/cache_control.h"
#include "kernels/cpu/cpu_ops.h"
#include "kernels/cpu/panels.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/matmul.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"
#include "kernels/cpu/vector-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr int kPanelWidth = 2 * kLanes;
static_assert(kWeightRowMultiple % kPanelWidth == 0);

// A task computes one block of d, kBlockDepth terms at a
// time: that much of a panel stays in the first-level cache, and of a's rows in
// the second.
constexpr int kBlockRows = 96;
constexpr int kBlockPanels = 4;
constexpr int kBlockColumns = kBlockPanels * kPanelWidth;
constexpr int kBlockDepth = 24576 / (kPanelWidth * 2);

// How far ahead of a single pass over the weights to fetch.
constexpr int kStreamAheadBytes = 1024;

HWY_INLINE void LoadPanelRow(const float* from, Vector* two) {
  two[0] = hn::LoadU(kFloats, from);
  two[1] = hn::LoadU(kFloats, from + kLanes);
}

HWY_INLINE void LoadPanelRow(const hwy::float16_t* from, Vector* two) {
  const hn::Rebind<hwy::float16_t, Floats> halves;
  two[0] = hn::PromoteTo(kFloats, hn::LoadU(halves, from));
  two[1] = hn::PromoteTo(kFloats, hn::LoadU(halves, from + kLanes));
}

HWY_INLINE void LoadPanelRow(const hwy::bfloat16_t* from, Vector* two) {
  const hn::Repartition<hwy::bfloat16_t, Floats> halves;
  const auto pairs = hn::LoadU(halves, from);
  two[0] = hn::PromoteEvenTo(kFloats, pairs);
  two[1] = hn::PromoteOddTo(kFloats, pairs);
}

// Some rows of a times some panels of b, over `depth` terms.
template <typename Weight>
struct Product {
  const float* a;
  int64_t a_stride;
  const Weight* panels;
  int64_t panel_stride;
  int64_t depth;
  // It holds the earlier terms' sums if `resume` is set.
  float* sums;
  int64_t sums_stride;
  bool resume;
  // Optional, and added last.
  const float* bias;
  // With each term, fetches this far past each panel's start, and moves on.
  int64_t fetch_offset;
  int64_t fetch_step;

  void SkipPanels(int count) {
    panels += count * panel_stride;
    sums += count * kPanelWidth;
    if (bias != nullptr) bias += count * kPanelWidth;
  }
};

template <int kRows, int kPanels, typename Weight>
HWY_NOINLINE void MultiplyTile(const Product<Weight>& product) {
  RegisterTile<kRows, 2 * kPanels> tile;
  if (product.resume) {
    tile.Load(product.sums, product.sums_stride);
  } else {
    tile.Clear();
    for (int i = 0; i < kRows; ++i) {
      hwy::Prefetch(product.sums + i * product.sums_stride);
    }
  }
  const int64_t a_stride = product.a_stride;
  const int64_t panel_stride = product.panel_stride;
  const int64_t fetch_step = product.fetch_step;
  const Weight* weights = product.panels;
  const Weight* fetch = weights + product.fetch_offset;
  const float* const a_end = product.a + product.depth;
#pragma GCC unroll 2
  for (const float* a = product.a; a != a_end; ++a) {
    Vector row[2 * kPanels];
#pragma GCC unroll 4
    for (int p = 0; p < kPanels; ++p) {
      hwy::Prefetch(fetch + p * panel_stride);
      LoadPanelRow(weights + p * panel_stride, row + 2 * p);
    }
    tile.Add(a, a_stride, row);
    weights += kPanelWidth;
    fetch += fetch_step;
  }
  if (product.bias != nullptr) tile.AddToEachRow(product.bias);
  tile.Store(product.sums, product.sums_stride);
}

// Covers the rows and panels with tiles. `next_offset` leads from the panels'
// start to the weights that will be needed after these.
template <typename Weight>
void MultiplyBlock(const Product<Weight>& block, int rows, int panels,
                   int64_t next_offset) {
  const int tiles = CeilDiv(rows, kMaxTileRows);
  const int rows_per_tile = CeilDiv(rows, tiles);
  const int widest = TileVectors(rows_per_tile) / 2;
  for (int panel = 0, width = 0; panel < panels; panel += width) {
    width = panels - panel >= widest ? widest : 1;
    Product<Weight> tile = block;
    tile.SkipPanels(panel);
    for (int row = 0, index = 0; row < rows; row += rows_per_tile, ++index) {
      tile.a = block.a + row * block.a_stride;
      tile.sums = block.sums + row * block.sums_stride + panel * kPanelWidth;
      if (tiles == 1) {
        tile.fetch_step = kPanelWidth;
        tile.fetch_offset = kStreamAheadBytes / sizeof(Weight);
      } else {
        // Each tile fetches its share of the next panels, which spreads the
        // memory traffic evenly under the arithmetic.
        tile.fetch_step = CeilDiv(kPanelWidth, tiles);
        tile.fetch_offset =
            index * block.depth * kPanelWidth / tiles +
            (panel + width < panels ? width * block.panel_stride
                                    : next_offset - panel * block.panel_stride);
      }
      WithTileRows(std::min(rows_per_tile, rows - row),
                   [&](auto count) HWY_ATTR {
                     constexpr int kRows = decltype(count)::value;
                     constexpr int kWidest = TileVectors(kRows) / 2;
                     if (width == kWidest)
                       return MultiplyTile<kRows, kWidest>(tile);
                     for (Product<Weight> one = tile;
                          one.sums < tile.sums + width * kPanelWidth;
                          one.SkipPanels(1)) {
                       MultiplyTile<kRows, 1>(one);
                     }
                   });
    }
  }
}

// The part of d that one task computes.
struct Block {
  int64_t batch;
  int64_t first_row;
  int rows;
  int64_t first_column;
  int columns;
};

float Element(const MatMulOp::Operand& operand, int64_t batch, int64_t row,
              int64_t column) {
  const int64_t within = operand.layout == MatrixLayout::kRowMajor
                             ? row * operand.leading_stride + column
                             : column * operand.leading_stride + row;
  return LoadFloat(operand.data, operand.dtype,
                   batch * operand.batch_stride + within);
}

// Points `product` at a's rows from term `k` on, copied to `scratch` unless
// they are row-major fp32.
template <typename Weight>
void SelectRows(const MatMulOp& op, const Block& block, int64_t k,
                float* scratch, Product<Weight>& product) {
  if (op.a.dtype == DType::kF32 && op.a.layout == MatrixLayout::kRowMajor) {
    product.a = static_cast<const float*>(op.a.data) +
                block.batch * op.a.batch_stride +
                block.first_row * op.a.leading_stride + k;
    product.a_stride = op.a.leading_stride;
    return;
  }
  for (int row = 0; row < block.rows; ++row) {
    for (int i = 0; i < product.depth; ++i) {
      scratch[FlatIndex2(row, i, kBlockDepth)] =
          Element(op.a, block.batch, block.first_row + row, k + i);
    }
  }
  product.a = scratch;
  product.a_stride = kBlockDepth;
}

// Likewise for b's panels, which are made in `scratch` unless b is a weight.
template <typename Weight>
void SelectPanels(const MatMulOp& op, const Block& block, int64_t k,
                  float* scratch, Product<Weight>& product) {
  if (op.b.layout == MatrixLayout::kWeight) {
    product.panels = static_cast<const Weight*>(op.b.data) +
                     block.first_column * op.k + k * kPanelWidth;
    product.panel_stride = op.k * kPanelWidth;
  } else if constexpr (std::is_same_v<Weight, float>) {
    for (int j = 0; j < RoundUp(block.columns, kPanelWidth); ++j) {
      float* to =
          scratch + PanelOffset(j, kBlockDepth, DType::kF32, kPanelWidth);
      for (int i = 0; i < product.depth; ++i) {
        to[i * kPanelWidth] =
            j < block.columns
                ? Element(op.b, block.batch, k + i, block.first_column + j)
                : 0;
      }
    }
    product.panels = scratch;
    product.panel_stride = kBlockDepth * kPanelWidth;
  }
}

std::byte* RowOfD(const MatMulOp& op, const Block& block, int row) {
  const int64_t offset = block.batch * op.d.batch_stride +
                         (block.first_row + row) * op.d.leading_stride +
                         block.first_column;
  return static_cast<std::byte*>(op.d.data) + offset * SizeOf(op.d.dtype);
}

// Applies the activation on the way from `sums` to d, which may be the same.
void FinishBlock(const MatMulOp& op, const Block& block, float* sums,
                 int64_t stride) {
  const Activation activation = op.activation;
  for (int row = 0; row < block.rows; ++row, sums += stride) {
    if (activation.kind != ActivationKind::kIdentity) {
      ForEachVector(block.columns, [&](int64_t i, int count) HWY_ATTR {
        StoreSome(Activate(activation, LoadSome(sums + i, count)), sums + i,
                  count);
      });
    }
    if (void* d = RowOfD(op, block, row); d != sums) {
      ConvertFloats(sums, DType::kF32, block.columns, d, op.d.dtype);
    }
  }
}

template <typename Weight>
void ComputeBlock(const MatMulOp& op, const Block& block, float* scratch) {
  float* const a_scratch = scratch + kBlockRows * kBlockColumns;
  float* const b_scratch = a_scratch + kBlockRows * kBlockDepth;
  static_assert(kBlockRows * (kBlockColumns + kBlockDepth) +
                    kBlockDepth * kBlockColumns <=
                kScratchFloats);
  // Summing straight into d hides its cache misses under the arithmetic.
  const bool sums_in_d =
      op.d.dtype == DType::kF32 && block.columns % kPanelWidth == 0;
  float* const sums =
      sums_in_d ? reinterpret_cast<float*>(RowOfD(op, block, 0)) : scratch;
  const int64_t stride = sums_in_d ? op.d.leading_stride : kBlockColumns;
  float bias[kBlockColumns] = {};
  if (op.bias != nullptr) {
    ConvertFloats(static_cast<const std::byte*>(op.bias) +
                      block.first_column * SizeOf(op.bias_dtype),
                  op.bias_dtype, block.columns, bias, DType::kF32);
  }

  const int64_t depth = CeilDiv(op.k, CeilDiv(op.k, kBlockDepth));
  for (int64_t k = 0; k < op.k; k += depth) {
    Product<Weight> product = {
        .depth = std::min(depth, op.k - k),
        .sums = sums,
        .sums_stride = stride,
        .resume = k > 0,
        .bias = op.bias != nullptr && k + depth >= op.k ? bias : nullptr};
    SelectRows(op, block, k, a_scratch, product);
    SelectPanels(op, block, k, b_scratch, product);
    const int panels = CeilDiv(block.columns, kPanelWidth);
    const int64_t next_offset =
        k + depth < op.k ? depth * kPanelWidth
                         : panels * product.panel_stride - k * kPanelWidth;
    MultiplyBlock(product, block.rows, panels, next_offset);
  }
  FinishBlock(op, block, sums, stride);
}

void RunMatMul(const MatMulOp& op, const StepShape& shape,
               const Threads& threads) {
  const int64_t m = op.m.In(shape);
  if (m == 0) return;
  const int64_t block_rows =
      RoundUp(CeilDiv(m, CeilDiv(m, kBlockRows)), kMaxTileRows);
  const int64_t down = CeilDiv(m, block_rows);
  const int64_t across = CeilDiv(op.n, kBlockColumns);
  const DType panel_dtype =
      op.b.layout == MatrixLayout::kWeight ? op.b.dtype : DType::kF32;

  threads.pool->Run(op.batch * down * across, [&](int task,
                                                  int thread) HWY_ATTR {
    Block block = {.batch = task / across / down,
                   .first_row = task / across % down * block_rows,
                   .first_column = task % across * kBlockColumns};
    block.rows = std::min(block_rows, m - block.first_row);
    block.columns = std::min<int64_t>(kBlockColumns, op.n - block.first_column);
    float* scratch = threads.Scratch(thread);
    if (panel_dtype == DType::kBF16) {
      ComputeBlock<hwy::bfloat16_t>(op, block, scratch);
    } else if (panel_dtype == DType::kF16) {
      ComputeBlock<hwy::float16_t>(op, block, scratch);
    } else {
      ComputeBlock<float>(op, block, scratch);
    }
  });
}

int TargetPanelWidth() { return kPanelWidth; }

}  // namespace
}  // namespace tenon::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::cpu {

HWY_EXPORT(RunMatMul);
void Run(const MatMulOp& op, const StepShape& shape, const Threads& threads) {
  HWY_DYNAMIC_DISPATCH(RunMatMul)(op, shape, threads);
}

HWY_EXPORT(TargetPanelWidth);
int PanelWidth() { return HWY_DYNAMIC_DISPATCH(TargetPanelWidth)(); }

}  // namespace tenon::kernels::cpu
#endif  // HWY_ONCE
