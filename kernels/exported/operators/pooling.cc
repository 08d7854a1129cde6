// Pooling and resizing, along one or two axes.

#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/exported/operators/families.h"
#include "kernels/exported/operators/shared.h"

namespace tenon::kernels::exported {
namespace {

using ResizeKind = primitive::Resize::Kind;

// Runs a Pool or a Resize whose output has these sizes.
Tensor Finish(Context& c, const ImageView& view, auto p, const Dims& sizes) {
  if (!c.ok()) return {};
  const Tensor result = c.Result(
      DType::kF32, view.input().shape.First(2) + sizes, ChannelsLast());
  p.input = ImagesOf(view.input());
  p.output = ImagesOf(result);
  if (result.count() > 0) c.Run(p);
  return view.FromImages(c, result);
}

Tensor Pool(Context& c, const ImageView& view, primitive::Pool p,
            const Dims& kernel, const Dims& stride, const Dims& padding,
            const Dims& dilation, bool rounds_up) {
  const Dims kernels = view.Pair(c, kernel, 1, "the kernel's size");
  const Dims strides =
      stride.empty() ? kernels : view.Pair(c, stride, 1, "the stride");
  const Dims paddings = view.Pair(c, padding, 0, "the padding");
  const Dims dilations = view.Pair(c, dilation, 1, "the dilation");
  if (!c.ok()) return {};
  Dims sizes;
  for (const int axis : {0, 1}) {
    const primitive::Window& w = p.windows[axis] = {
        kernels[axis], strides[axis], paddings[axis], dilations[axis]};
    const int64_t size = view.input().shape[2 + axis];
    const int64_t room = size + 2 * w.padding - (w.size - 1) * w.dilation - 1 +
                         (rounds_up ? w.stride - 1 : 0);
    c.Expect(room >= 0, "the kernel is larger than the padded input");
    c.Expect(w.padding <= w.size / 2, "the padding is over half the kernel");
    // The last window must start before the padding does.
    const int64_t last = room / w.stride;
    sizes.push_back(last + (last * w.stride < size + w.padding ? 1 : 0));
  }
  return Finish(c, view, p, sizes);
}

template <int kAxes>
Tensor MaxPool(Context& c, const Tensor& self, const Dims& kernel,
               const Dims& stride, const Dims& padding, const Dims& dilation,
               bool rounds_up) {
  return Pool(c, ImageView(c, self, kAxes), {.takes_max = true}, kernel, stride,
              padding, dilation, rounds_up);
}

template <int kAxes>
Tensor AveragePool(Context& c, const Tensor& self, const Dims& kernel,
                   const Dims& stride, const Dims& padding, bool rounds_up,
                   bool counts_padding, std::optional<int64_t> divisor) {
  c.Expect(divisor != 0, "the divisor is 0");
  return Pool(
      c, ImageView(c, self, kAxes),
      {.counts_padding = counts_padding, .divisor = divisor.value_or(0)},
      kernel, stride, padding, {1}, rounds_up);
}

template <int kAxes, bool kTakesMax>
Tensor AdaptivePool(Context& c, const Tensor& self, const Dims& size) {
  const ImageView view(c, self, kAxes);
  return Finish(c, view,
                primitive::Pool{.takes_max = kTakesMax, .adaptive = true},
                view.Pair(c, size, 1, "the output's size"));
}

template <int kAxes, ResizeKind kKind>
Tensor Resize(Context& c, const Tensor& input, std::optional<Dims> size,
              const std::optional<std::vector<double>>& factors,
              bool aligns_corners) {
  c.ExpectRank(input, kAxes + 2, kAxes + 2, "the input");
  if (!c.Expect(size ? !factors : factors && factors->size() == kAxes,
                "it needs either a size or a factor for each axis")) {
    return {};
  }
  const ImageView view(c, input, kAxes);
  if (factors) {
    size.emplace();
    for (int i = 0; i < kAxes; ++i) {
      size->push_back(Cast<int64_t>(input.shape[2 + i] * (*factors)[i]));
    }
  }
  const Dims sizes = view.Pair(c, *size, 1, "the output's size");
  if (!c.ok()) return {};
  const bool centers = kKind != ResizeKind::kNearest && !aligns_corners;
  primitive::Resize p = {.kind = kKind, .shift = centers ? 0.5f : 0};
  for (const int axis : {0, 1}) {
    const float from = view.input().shape[2 + axis];
    const float to = sizes[axis];
    float& scale = p.scales[axis] = from / to;
    if (factors && axis >= 2 - kAxes) scale = 1 / (*factors)[axis + kAxes - 2];
    if (aligns_corners) scale = to > 1 ? (from - 1) / (to - 1) : 0;
  }
  return Finish(c, view, p, sizes);
}

}  // namespace

void AddPooling(OperatorTable& table) {
  constexpr char kMax[] =
      "self:float, kernel_size, stride=[], padding=0, dilation=1, "
      "ceil_mode=False";
  table.Add("max_pool1d", kMax, MaxPool<1>);
  table.Add("max_pool2d max_pool2d_with_indices", kMax, MaxPool<2>);

  constexpr char kAverage[] =
      "self:float, kernel_size, stride=[], padding=0, ceil_mode=False, "
      "count_include_pad=True, divisor_override=None";
  table.Add("avg_pool1d", kAverage, AveragePool<1>);
  table.Add("avg_pool2d", kAverage, AveragePool<2>);

  constexpr char kAdaptive[] = "self:float, output_size";
  table.Add("adaptive_avg_pool1d", kAdaptive, AdaptivePool<1, false>);
  table.Add("adaptive_avg_pool2d _adaptive_avg_pool2d", kAdaptive,
            AdaptivePool<2, false>);
  table.Add("adaptive_max_pool1d", kAdaptive, AdaptivePool<1, true>);
  table.Add("adaptive_max_pool2d", kAdaptive, AdaptivePool<2, true>);

  using enum ResizeKind;
  constexpr char kResize[] =
      "input:float, output_size, scale_factors, align_corners=False";
  table.Add("upsample_nearest1d.vec", kResize, Resize<1, kNearest>);
  table.Add("upsample_nearest2d.vec", kResize, Resize<2, kNearest>);
  table.Add("upsample_linear1d.vec", kResize, Resize<1, kLinear>);
  table.Add("upsample_bilinear2d.vec", kResize, Resize<2, kLinear>);
  table.Add("upsample_bicubic2d.vec", kResize, Resize<2, kCubic>);
}

}  // namespace tenon::kernels::exported
