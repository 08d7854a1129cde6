#include <cstdint>

#include "kernels/cuda/elements.cuh"
#include "kernels/cuda/gather.h"
#include "kernels/cuda/launch.cuh"

namespace tenon::kernels::cuda {
namespace {

template <typename From, typename To, int kWidth>
__global__ void GatherRows(GatherRowsOp op) {
  const From* input = RowOf<From>(op.input, op.indices[blockIdx.x]);
  To* output = RowOf<To>(op.output, blockIdx.x);
  ForEachColumn<kWidth>(op.output.columns, [&](int64_t column) {
    Store<kWidth>(Load<kWidth>(input + column), output + column);
  });
}

template <typename From>
cudaError_t LaunchFrom(const GatherRowsOp& op, int64_t rows,
                       cudaStream_t stream) {
  return ForTypeAndWidth(op.output.dtype, AreWide(op.input, op.output),
                         [&]<typename To, int kWidth>() {
                           return LaunchKernel(
                               GatherRows<From, To, kWidth>,
                               RowGrid(rows, op.output.columns, kWidth), stream,
                               op);
                         });
}

}  // namespace

cudaError_t Launch(const GatherRowsOp& op, const StepShape& shape,
                   cudaStream_t stream) {
  return ForType(op.input.dtype, [&]<typename From>() {
    return LaunchFrom<From>(op, op.rows.In(shape), stream);
  });
}

cudaError_t Launch(const EmbedOp& op, const StepShape& shape,
                   cudaStream_t stream) {
  const Matrix table = {.data = op.table.data,
                        .dtype = op.table.dtype,
                        .columns = op.table.columns,
                        .row_stride = op.table.columns};
  const GatherRowsOp gather = {
      .rows = op.rows, .input = table, .indices = op.ids, .output = op.output};
  return Launch(gather, shape, stream);
}

}  // namespace tenon::kernels::cuda
