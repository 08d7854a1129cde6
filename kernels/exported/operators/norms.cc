// Softmax and the normalizations.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>

#include "kernels/exported/operators/families.h"

namespace tenon::kernels::exported {
namespace {

using SoftmaxKind = primitive::Softmax::Kind;

template <SoftmaxKind kKind>
Tensor Softmax(Context& c, const Tensor& self, int64_t dim,
               std::optional<DType> dtype) {
  const DType type = dtype.value_or(self.dtype);
  const int d = c.Dim(dim, std::max(self.rank(), 1));
  c.Expect(IsFloat(type), "it needs a floating-point type");
  Dims order = Dims::Iota(self.rank());
  if (self.rank() > 0) {
    std::rotate(order.begin() + d, order.begin() + d + 1, order.end());
  }
  const Tensor input = Packed(c, Converted(c, self, DType::kF32), order);
  const bool direct =
      type == DType::kF32 && (input.IsPacked() || !c.keeps_torch_layouts());
  Tensor output = direct ? c.Result(type, self.shape, order)
                         : c.Temporary(DType::kF32, self.shape, order);
  if (self.count() > 0) {
    const int64_t columns = self.rank() == 0 ? 1 : self.shape[d];
    c.Run(primitive::Softmax{kKind, self.count() / columns, columns,
                             input.floats(), output.floats()});
  }
  if (direct) return output;
  Tensor result = c.Result(type, self.shape);
  CopyInto(c, result, output);
  return result;
}

template <SoftmaxKind kKind>
Tensor InnerSoftmax(Context& c, const Tensor& self, int64_t dim, bool widens) {
  return Softmax<kKind>(c, self, dim, widens ? DType::kF32 : self.dtype);
}

template <bool kCenters>
Tensor LayerNorm(Context& c, const Tensor& input, const Dims& shape,
                 OptionalTensor weight, OptionalTensor bias,
                 std::optional<double> epsilon) {
  if (!c.Expect(shape.size() <= input.rank() &&
                    input.shape.From(input.rank() - shape.size()) == shape,
                "the shape ", input.shape, " does not end in ", shape)) {
    return {};
  }
  const Tensor rows = Packed(c, input);
  Tensor result = c.Result(DType::kF32, input.shape);
  if (input.count() == 0) return result;
  c.Run(primitive::Norm{.centers = kCenters,
                        .epsilon = static_cast<float>(epsilon.value_or(
                            std::numeric_limits<float>::epsilon())),
                        .rows = input.count() / shape.Product(),
                        .columns = shape.Product(),
                        .input = rows.floats(),
                        .scale = PackedFloats(c, weight, shape, "weight"),
                        .bias = PackedFloats(c, bias, shape, "bias"),
                        .output = result.floats()});
  return result;
}

// A vector with an element for each channel, shaped to broadcast over `input`.
Operand PerChannel(Context& c, const Tensor& input,
                   const OptionalTensor& vector, double absent) {
  if (!vector) return absent;
  Dims shape(input.rank() - 1, 1);
  shape[0] = input.shape[1];
  return Reshaped(c, *vector, shape);
}

Tensor GroupNorm(Context& c, const Tensor& input, int64_t groups,
                 const OptionalTensor& weight, const OptionalTensor& bias,
                 double epsilon) {
  if (!c.ExpectRank(input, 2, kMaxRank, "the input") ||
      !c.Expect(groups > 0 && input.shape[1] % groups == 0, input.shape[1],
                " channels cannot form ", groups, " groups")) {
    return {};
  }
  const int64_t length = input.shape.From(1).Product() / groups;
  const Tensor rows = Reshaped(c, input, {input.shape[0], groups, length});
  Tensor result = Reshaped(
      c, LayerNorm<true>(c, rows, {length}, {}, {}, epsilon), input.shape);
  MapInto(
      c, result, Function::kMultiplyAdd,
      {result, PerChannel(c, input, weight, 1), PerChannel(c, input, bias, 0)});
  return result;
}

Tensor BatchNorm(Context& c, const Tensor& input, const OptionalTensor& weight,
                 const OptionalTensor& bias, const OptionalTensor& mean,
                 const OptionalTensor& variance, double epsilon,
                 bool training) {
  c.Expect(!training && mean && variance,
           "it needs running statistics: export the model after calling eval() "
           "on it");
  if (!c.ExpectRank(input, 2, kMaxRank, "the input")) return {};
  using enum Function;
  const Tensor scale =
      Map(c, kAdd, {PerChannel(c, input, variance, 1), epsilon});
  MapInto(c, scale, kSqrt, {scale});
  MapInto(c, scale, kDivide, {PerChannel(c, input, weight, 1), scale});
  const Tensor shift =
      Map(c, kMultiply, {PerChannel(c, input, mean, 0), scale});
  MapInto(c, shift, kSubtract, {PerChannel(c, input, bias, 0), shift});
  return MapResult(c, kMultiplyAdd, {input, scale, shift});
}

Tensor InstanceNorm(Context& c, const Tensor& input,
                    const OptionalTensor& weight, const OptionalTensor& bias,
                    const OptionalTensor& mean, const OptionalTensor& variance,
                    double epsilon, bool uses_input) {
  if (!uses_input) {
    return BatchNorm(c, input, weight, bias, mean, variance, epsilon, false);
  }
  if (!c.ExpectRank(input, 3, kMaxRank, "the input")) return {};
  return GroupNorm(c, input, input.shape[1], weight, bias, epsilon);
}

}  // namespace

void AddNorms(OperatorTable& table) {
  using enum SoftmaxKind;
  table.Add("softmax.int", "self, dim, dtype=None", Softmax<kPlain>);
  table.Add("log_softmax.int", "self, dim, dtype=None", Softmax<kLog>);
  table.Add("_safe_softmax", "self, dim, dtype=None", Softmax<kSafe>);
  table.Add("_softmax", "self, dim, half_to_float", InnerSoftmax<kPlain>);
  table.Add("_log_softmax", "self, dim, half_to_float", InnerSoftmax<kLog>);
  table.Add("layer_norm native_layer_norm",
            "input:float, normalized_shape, weight:float=None, "
            "bias:float=None, eps=1e-5, cudnn_enable=True",
            LayerNorm<true>);
  table.Add("rms_norm",
            "input:float, normalized_shape, weight:float=None, "
            "bias:float=None, eps=None",
            LayerNorm<false>);
  table.Add("group_norm",
            "input:float, num_groups, weight:float=None, bias:float=None, "
            "eps=1e-5, cudnn_enabled=True",
            GroupNorm);
  table.Add("native_group_norm",
            "input:float, group, weight:float, bias:float, eps, N, C, HxW",
            GroupNorm);
  table.Add("batch_norm _native_batch_norm_legit_no_training",
            "input:float, weight:float, bias:float, running_mean:float, "
            "running_var:float, eps, training=False, momentum, "
            "cudnn_enabled=True",
            BatchNorm);
  table.Add("instance_norm",
            "input:float, weight:float, bias:float, running_mean:float, "
            "running_var:float, eps, use_input_stats, momentum, cudnn_enabled",
            InstanceNorm);
}

}  // namespace tenon::kernels::exported
