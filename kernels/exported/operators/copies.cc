// Operators that rearrange elements into a new tensor.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernels/exported/operators/families.h"
#include "kernels/exported/operators/shared.h"

namespace tenon::kernels::exported {
namespace {

Tensor Clone(Context& c, const Tensor& self,
             const std::optional<std::string>& format) {
  if (format == "MemoryFormat::ChannelsLast" && self.rank() == 4) {
    return CopyResult(c, self, ChannelsLast());
  }
  const bool row_major = format == "MemoryFormat::ContiguousFormat" ||
                         std::ranges::count(self.strides, 0) > 0;
  return CopyResult(c, self, row_major ? Dims() : self.Order());
}

Tensor Overwrite(Context& c, const Tensor& self, const Operand& source) {
  Tensor result = c.Result(self.dtype, self.shape, self.Order());
  CopyInto(c, result, source);
  return result;
}

Tensor Cat(Context& c, Tensors tensors, int64_t dim) {
  if (!c.Expect(!tensors.empty(), "there are no tensors")) return {};
  const DType dtype =
      Promote(std::vector<Operand>(tensors.begin(), tensors.end()));
  // PyTorch skips empty vectors, whatever the rank of the rest.
  std::erase_if(tensors, [](const Tensor& t) { return t.shape == Dims{0}; });
  if (tensors.empty()) return c.Result(dtype, {0});
  const Tensor& first = tensors.front();
  const int d = c.Dim(dim, first.rank());
  if (!c.ok()) return {};
  Dims shape = first.shape;
  shape[d] = 0;
  for (const Tensor& tensor : tensors) {
    Dims wanted = first.shape;
    if (tensor.rank() > d) wanted[d] = tensor.shape[d];
    shape[d] += wanted[d];
    if (!c.ExpectShape(tensor, wanted, "a tensor") || !c.ExpectValid(shape)) {
      return {};
    }
  }
  const bool channels_last =
      first.rank() == 4 && !first.IsPacked() && first.Order().back() == 1;
  Tensor result =
      c.Result(dtype, shape, channels_last ? ChannelsLast() : Dims());
  int64_t start = 0;
  for (const Tensor& tensor : tensors) {
    CopyInto(c, result.Narrowed(d, start, tensor.shape[d]), tensor);
    start += tensor.shape[d];
  }
  return result;
}

Tensor Stack(Context& c, Tensors tensors, int64_t dim) {
  for (Tensor& tensor : tensors) {
    tensor = tensor.Unsqueezed(c.Dim(dim, tensor.rank() + 1));
  }
  return Cat(c, tensors, dim);
}

// Repeats each dimension of `self`, as a whole or element by element.
Tensor Tile(Context& c, const Tensor& self, const Dims& repeats, bool whole) {
  Tensor source = self;
  Dims shape = self.shape;
  for (int d = self.rank() - 1; d >= 0; --d) {
    if (repeats[d] == 1) continue;
    if (!c.ExpectValid({self.shape[d], repeats[d]})) return {};
    shape[d] *= repeats[d];
    const int added = whole ? d : d + 1;
    source = source.Unsqueezed(added);
    source.shape[added] = repeats[d];
    source.strides[added] = 0;
  }
  if (!c.ExpectValid(source.shape)) return {};
  Tensor result = c.Result(self.dtype, shape);
  CopyInto(c, Reshaped(c, result, source.shape), source);
  return result;
}

Tensor Repeat(Context& c, Tensor self, const Dims& repeats) {
  if (!c.ExpectValid(repeats) ||
      !c.ExpectRank(self, 0, repeats.size(), "self")) {
    return {};
  }
  while (self.rank() < repeats.size()) self = self.Unsqueezed(0);
  return Tile(c, self, repeats, true);
}

Tensor RepeatInterleave(Context& c, Tensor self, int64_t count,
                        std::optional<int64_t> dim) {
  if (!dim) self = Reshaped(c, self, {self.count()});
  const int d = c.Dim(dim.value_or(0), self.rank());
  if (!c.ok()) return {};
  Dims repeats(self.rank(), 1);
  repeats[d] = count;
  return Tile(c, self, repeats, false);
}

Tensor Flip(Context& c, Tensor self, const Dims& dims) {
  for (const int64_t dim : dims) {
    const int d = c.Dim(dim, self.rank());
    if (c.ok()) self = Reversed(self, d);
  }
  return CopyResult(c, self);
}

Tensor Roll(Context& c, const Tensor& self, const Dims& shifts,
            const Dims& dims) {
  if (dims.empty()) {
    const Tensor flat = Reshaped(c, self, {self.count()});
    return Reshaped(c, Roll(c, flat, shifts, {0}), self.shape);
  }
  c.Expect(shifts.size() == dims.size(), "each dimension needs one shift");
  Tensor rolled = self;
  for (int i = 0; i < dims.size(); ++i) {
    const int d = c.Dim(dims[i], self.rank());
    if (!c.ok()) return {};
    const int64_t size = self.shape[d];
    const auto shift = Apply<int64_t>(Function::kRemainder, shifts[i], size, 0);
    const auto roll = [&] {
      return Cat(c,
                 {rolled.Narrowed(d, size - shift, shift),
                  rolled.Narrowed(d, 0, size - shift)},
                 d);
    };
    rolled = i + 1 == dims.size() ? roll() : c.Aside(roll);
  }
  return rolled;
}

// Fills the two margins of dimension `d` from what lies between them.
void FillMargins(Context& c, const Tensor& padded, int d, int64_t before,
                 int64_t after, const std::string& mode) {
  const int64_t size = padded.shape[d] - before - after;
  const Tensor middle = padded.Narrowed(d, before, size);
  const int64_t widest = std::max(before, after);
  Tensor left;
  Tensor right;
  if (mode == "replicate" && size > 0) {
    left = middle.Narrowed(d, 0, 1);
    right = middle.Narrowed(d, size - 1, 1);
  } else if (mode == "reflect" && widest < size) {
    left = Reversed(middle.Narrowed(d, 1, before), d);
    right = Reversed(middle.Narrowed(d, size - 1 - after, after), d);
  } else if (mode == "circular" && widest <= size) {
    left = middle.Narrowed(d, size - before, before);
    right = middle.Narrowed(d, 0, after);
  } else {
    c.Expect(false, "the mode '", mode, "' cannot pad ", size, " by ", widest);
  }
  CopyInto(c, padded.Narrowed(d, 0, before), left);
  CopyInto(c, padded.Narrowed(d, before + size, after), right);
}

Tensor Pad(Context& c, Tensor self, Dims pad, const std::string& mode,
           std::optional<Scalar> value) {
  if (!c.Expect(pad.size() % 2 == 0 && pad.size() / 2 <= self.rank(), pad,
                " cannot pad the shape ", self.shape)) {
    return {};
  }
  const int last = self.rank() - 1;
  Dims shape = self.shape;
  for (int i = 0; i < pad.size(); ++i) {
    const int d = last - i / 2;
    shape[d] += pad[i];
    if (pad[i] >= 0) continue;
    if (!c.Expect(mode == "constant" && -pad[i] <= self.shape[d], pad,
                  " cannot cut the shape ", self.shape)) {
      return {};
    }
    self = self.Narrowed(d, i % 2 == 0 ? -pad[i] : 0, self.shape[d] + pad[i]);
    pad[i] = 0;
  }
  Tensor result = c.Result(self.dtype, shape, self.Order());
  if (!c.ok()) return {};
  if (mode == "constant") CopyInto(c, result, value.value_or(0));
  Tensor middle = result;
  for (int i = 0; i < pad.size(); i += 2) {
    middle = middle.Narrowed(last - i / 2, pad[i], self.shape[last - i / 2]);
  }
  CopyInto(c, middle, self);
  for (int i = 0; mode != "constant" && i < pad.size(); i += 2) {
    FillMargins(c, result, last - i / 2, pad[i], pad[i + 1], mode);
  }
  return result;
}

Tensor PadWith(Context& c, const Tensor& self, const Dims& pad, Scalar value) {
  return Pad(c, self, pad, "constant", value);
}

Tensor SliceScatter(Context& c, const Tensor& self, const Tensor& source,
                    int64_t dim, std::optional<int64_t> start,
                    std::optional<int64_t> end, int64_t step) {
  Tensor result = CopyResult(c, self);
  CopyInto(c, Slice(c, result, dim, start, end, step), source);
  return result;
}

Tensor SelectScatter(Context& c, const Tensor& self, const Tensor& source,
                     int64_t dim, int64_t index) {
  Tensor result = CopyResult(c, self);
  CopyInto(c, Select(c, result, dim, index), source);
  return result;
}

Tensor PixelShuffle(Context& c, const Tensor& self, int64_t factor) {
  if (!c.ExpectRank(self, 4, 4, "self") ||
      !c.Expect(factor > 0 && self.shape[1] / factor >= factor,
                "the factor cannot be ", factor)) {
    return {};
  }
  const Dims& s = self.shape;
  const int64_t channels = s[1] / factor / factor;
  const Tensor split =
      Reshaped(c, self, {s[0], channels, factor, factor, s[2], s[3]});
  return Reshaped(c, CopyResult(c, split.Permuted({0, 1, 4, 2, 5, 3})),
                  {s[0], channels, s[2] * factor, s[3] * factor});
}

Tensor Diff(Context& c, const Tensor& self, int64_t n, int64_t dim,
            const OptionalTensor& prepend, const OptionalTensor& append) {
  c.Expect(n == 1, "n must be 1");
  Tensors parts = {self};
  if (prepend) parts.insert(parts.begin(), *prepend);
  if (append) parts.push_back(*append);
  const Tensor all = c.Aside([&] { return Cat(c, parts, dim); });
  return MapResult(
      c, all.dtype == DType::kBool ? Function::kXor : Function::kSubtract,
      {Slice(c, all, dim, 1, std::nullopt, 1), Slice(c, all, dim, 0, -1, 1)});
}

}  // namespace

void AddCopies(OperatorTable& table) {
  table.Add("clone lift_fresh_copy", "self, memory_format=None", Clone);
  table.Add("copy copy_", "self, src", Overwrite);
  table.Add("fill.Scalar fill.Tensor fill_.Scalar fill_.Tensor", "self, value",
            Overwrite);
  table.Add("zero_", "self, value=0", Overwrite);
  table.Add("cat concat", "tensors, dim=0", Cat);
  table.Add("stack", "tensors, dim=0", Stack);
  table.Add("repeat", "self, repeats", Repeat);
  table.Add("repeat_interleave.self_int",
            "self, repeats, dim=None, output_size=None", RepeatInterleave);
  table.Add("flip", "self, dims", Flip);
  table.Add("roll", "self, shifts, dims=[]", Roll);
  table.Add("pad", "self, pad, mode=constant, value=None", Pad);
  table.Add("constant_pad_nd", "self, pad, value=0", PadWith);
  table.Add("slice_scatter", "self, src, dim=0, start=None, end=None, step=1",
            SliceScatter);
  table.Add("select_scatter", "self, src, dim, index", SelectScatter);
  table.Add("pixel_shuffle", "self, upscale_factor", PixelShuffle);
  table.Add("diff", "self, n=1, dim=-1, prepend=None, append=None", Diff);
}

}  // namespace tenon::kernels::exported
