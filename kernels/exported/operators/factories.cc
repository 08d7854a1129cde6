// Operators that make a tensor from numbers.

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/exported/operators/families.h"

namespace tenon::kernels::exported {
namespace {

using OptionalType = std::optional<DType>;

Tensor Full(Context& c, const Dims& size, Scalar value, OptionalType dtype) {
  const Operand fill[] = {value};
  Tensor result = c.Result(dtype.value_or(Promote(fill)), size);
  CopyInto(c, result, value);
  return result;
}

Tensor NewFull(Context& c, const Tensor& self, const Dims& size, Scalar value,
               OptionalType dtype) {
  return Full(c, size, value, dtype.value_or(self.dtype));
}

Tensor FullLike(Context& c, const Tensor& self, Scalar value,
                OptionalType dtype) {
  return NewFull(c, self, self.shape, value, dtype);
}

Tensor ScalarTensor(Context& c, Scalar value, OptionalType dtype) {
  return Full(c, {}, value, dtype.value_or(DType::kF32));
}

// result[i] = start + i * step, with reals in double precision.
void FillSteps(Context& c, const Tensor& result, Scalar start, Scalar step) {
  Tensor steps = Iota(c, result.count());
  if (IsFloat(start.dtype) || IsFloat(step.dtype)) {
    steps = Converted(c, steps, DType::kF64);
  }
  MapInto(c, result, Function::kMultiplyAdd, {steps, step, start});
}

Tensor Arange(Context& c, Scalar start, Scalar end, Scalar step,
              OptionalType dtype) {
  const double count = std::ceil((end.real - start.real) / step.real);
  if (!c.Expect(count >= 0 && std::isfinite(count), "steps of ", step.real,
                " do not lead from ", start.real, " to ", end.real)) {
    return {};
  }
  const Operand numbers[] = {start, end, step};
  Tensor result =
      c.Result(dtype.value_or(Promote(numbers)), {Cast<int64_t>(count)});
  FillSteps(c, result, start, step);
  return result;
}

Tensor Linspace(Context& c, double start, double end, int64_t steps,
                OptionalType dtype) {
  Tensor result = c.Result(dtype.value_or(DType::kF32), {steps});
  FillSteps(c, result, start, steps > 1 ? (end - start) / (steps - 1) : 0);
  return result;
}

template <bool kUpper>
Tensor TriangleIndices(Context& c, int64_t rows, int64_t columns,
                       int64_t offset, OptionalType dtype) {
  // They are listed on the host, outside the memory budget.
  constexpr int64_t kMaxSize = 2048;
  if (!c.Expect(rows <= kMaxSize && columns <= kMaxSize,
                "the matrix can have at most ", kMaxSize,
                " rows and columns")) {
    return {};
  }
  std::vector<int16_t> pairs;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      if (kUpper ? column - row >= offset : column - row <= offset) {
        pairs.push_back(row);
        pairs.push_back(column);
      }
    }
  }
  const int64_t count = pairs.size() / 2;
  const Tensor listed = c.Temporary(DType::kI16, {2, count}, {1, 0});
  c.Upload(pairs.data(), pairs.size() * sizeof(int16_t), listed.data);
  Tensor result = c.Result(dtype.value_or(DType::kI64), {2, count});
  CopyInto(c, result, listed);
  return result;
}

}  // namespace

void AddFactories(OperatorTable& table) {
  table.Add("full", "size, fill_value, dtype=None", Full);
  table.Add("ones", "size, fill_value=1.0, dtype=None", Full);
  // Even "empty" is filled, or it would show what another request left there.
  table.Add("zeros empty.memory_format", "size, fill_value=0.0, dtype=None",
            Full);
  table.Add("new_full", "self, size, fill_value, dtype=None", NewFull);
  table.Add("new_ones", "self, size, fill_value=1, dtype=None", NewFull);
  table.Add("new_zeros new_empty", "self, size, fill_value=0, dtype=None",
            NewFull);
  table.Add("full_like", "self, fill_value, dtype=None", FullLike);
  table.Add("ones_like", "self, fill_value=1, dtype=None", FullLike);
  table.Add("zeros_like empty_like", "self, fill_value=0, dtype=None",
            FullLike);
  table.Add("scalar_tensor", "s, dtype=None", ScalarTensor);
  table.Add("arange arange.start arange.start_step",
            "start=0, end, step=1, dtype=None", Arange);
  table.Add("linspace", "start, end, steps, dtype=None", Linspace);
  table.Add("tril_indices", "row, col, offset=0, dtype=None",
            TriangleIndices<false>);
  table.Add("triu_indices", "row, col, offset=0, dtype=None",
            TriangleIndices<true>);
}

}  // namespace tenon::kernels::exported
