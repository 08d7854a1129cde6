// Sizes and other numbers on the host, and the assertions about them.

#include <cstdint>
#include <optional>
#include <string>

#include "kernels/exported/operators/families.h"

namespace tenon::kernels::exported {
namespace {

using enum Function;

template <Function kFunction>
Scalar Calculate(Context& c, Scalar a, Scalar b) {
  c.Expect(b.real != 0 || !(Divides(kFunction) || kFunction == kDivide),
           "a number is divided by zero");
  const bool reals = IsFloat(a.dtype) || IsFloat(b.dtype) ||
                     GivesFloat(kFunction) ||
                     (kFunction == kPower && b.real < 0);
  const Scalar result =
      reals ? Scalar(Apply<double>(kFunction, a.real, b.real, 0))
            : Scalar(Apply<int64_t>(kFunction, a.integer, b.integer, 0));
  return GivesBoolean(kFunction) ? Scalar(result.real != 0) : result;
}

// As in Python, only two booleans give a boolean.
template <Function kFunction>
Scalar CombineBits(Context& c, Scalar a, Scalar b) {
  c.Expect(!IsFloat(a.dtype) && !IsFloat(b.dtype),
           "a bitwise operation has a floating-point operand");
  const int64_t bits = Apply<int64_t>(kFunction, a.integer, b.integer, 0);
  const bool booleans = a.dtype == DType::kBool && b.dtype == DType::kBool;
  return booleans ? Scalar(bits != 0) : Scalar(bits);
}

template <Function kRounding>
Scalar ToInteger(Context& /*c*/, Scalar a) {
  if (!IsFloat(a.dtype)) return a.integer;
  return Cast<int64_t>(Apply<double>(kRounding, a.real, 0, 0));
}

Scalar ToReal(Context& /*c*/, double a) { return a; }

Scalar Size(Context& c, const Tensor& self, int64_t dim) {
  const int d = c.Dim(dim, self.rank());
  return c.ok() ? self.shape[d] : 0;
}

Scalar Count(Context& /*c*/, const Tensor& self) { return self.count(); }

Scalar Item(Context& c, const Tensor& self) {
  int64_t bits = 0;
  c.Expect(self.count() == 1, "the tensor has ", self.count(),
           " elements, not 1");
  c.Download(self.data, SizeOf(self.dtype), &bits);
  if (IsFloat(self.dtype)) return Load<double>(&bits, self.dtype, 0);
  if (self.dtype == DType::kBool) return bits != 0;
  return Load<int64_t>(&bits, self.dtype, 0);
}

Value Assert(Context& c, const Operand& self, const std::string& message) {
  const Scalar holds = self.tensor ? Item(c, *self.tensor) : self.number;
  c.Expect(holds.real != 0, message);
  return {};
}

Value AssertRange(Context& c, int64_t size, std::optional<int64_t> min,
                  std::optional<int64_t> max) {
  c.Expect(size >= min.value_or(size) && size <= max.value_or(size), size,
           " is outside the range that the model was exported for");
  return {};
}

Value AssertMetadata(Context& c, const Tensor& tensor,
                     const std::optional<Dims>& size,
                     std::optional<DType> dtype) {
  if (size) c.ExpectShape(tensor, *size, "the tensor");
  c.Expect(dtype.value_or(tensor.dtype) == tensor.dtype,
           "the tensor has the unexpected type ", NameOf(tensor.dtype));
  return {};
}

}  // namespace

void AddScalars(OperatorTable& table) {
  table.Add("sym_size.int", "self, dim", Size);
  table.Add("sym_numel", "self", Count);
  table.Add("item _local_scalar_dense", "self", Item);
  table.Add("_assert_scalar _assert_async.msg", "self, assert_msg", Assert);
  table.Add("sym_constrain_range sym_constrain_range_for_size",
            "size, min=None, max=None", AssertRange);
  table.Add("_assert_tensor_metadata", "a, size=None, dtype=None, stride=None",
            AssertMetadata);

  table.Add("_operator.add", "a, b", Calculate<kAdd>);
  table.Add("_operator.sub", "a, b", Calculate<kSubtract>);
  table.Add("_operator.mul", "a, b", Calculate<kMultiply>);
  table.Add("_operator.truediv", "a, b", Calculate<kDivide>);
  table.Add("_operator.floordiv", "a, b", Calculate<kFloorDivide>);
  table.Add("_operator.mod", "a, b", Calculate<kRemainder>);
  table.Add("_operator.pow", "a, b", Calculate<kPower>);
  table.Add("_operator.eq", "a, b", Calculate<kEqual>);
  table.Add("_operator.ne", "a, b", Calculate<kNotEqual>);
  table.Add("_operator.lt", "a, b", Calculate<kLess>);
  table.Add("_operator.le", "a, b", Calculate<kLessEqual>);
  table.Add("_operator.gt", "a, b", Calculate<kGreater>);
  table.Add("_operator.ge", "a, b", Calculate<kGreaterEqual>);
  table.Add("_operator.and_", "a, b", CombineBits<kBitAnd>);
  table.Add("_operator.or_", "a, b", CombineBits<kBitOr>);
  table.Add("_operator.neg", "a, b=0", Calculate<kNegate>);
  table.Add("torch.sym_not", "a, b=0", Calculate<kNot>);
  table.Add("torch.sym_min", "a, b", Calculate<kMinimum>);
  table.Add("torch.sym_max", "a, b", Calculate<kMaximum>);
  table.Add("torch.sym_float", "a", ToReal);
  table.Add("torch.sym_int", "a", ToInteger<kTrunc>);
  table.Add("math.trunc", "x", ToInteger<kTrunc>);
  table.Add("math.floor", "x", ToInteger<kFloor>);
  table.Add("math.ceil", "x", ToInteger<kCeil>);
}

}  // namespace tenon::kernels::exported
