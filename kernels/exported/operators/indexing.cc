// Operators that read or write at places that a tensor gives.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/exported/operators/families.h"

namespace tenon::kernels::exported {
namespace {

using IndexList = std::vector<OptionalTensor>;

// Elements of a tensor, arranged in `shape`. It refers to the tensors that it
// was made from.
struct Selection {
  Dims shape;
  primitive::Index index;
};

// Lets `indices`, which has the selection's shape, choose along self's `dim`.
void AddIndices(Context& c, Selection& selection, const Tensor& indices,
                const Tensor& self, int dim) {
  primitive::Index& index = selection.index;
  c.Expect(indices.dtype == DType::kI64 || indices.dtype == DType::kI32,
           "indices must be int64 or int32, not ", NameOf(indices.dtype));
  if (c.Expect(index.num_indices < primitive::Index::kMaxIndices, "at most ",
               primitive::Index::kMaxIndices, " dimensions can be indexed")) {
    index.indices[index.num_indices++] = {StridedOf(indices), self.shape[dim],
                                          self.strides[dim]};
  }
}

// self[indices], where an absent index takes its whole dimension.
Selection SelectByList(Context& c, const Tensor& self, IndexList indices,
                       bool wraps) {
  if (!c.Expect(indices.size() <= self.rank(), "the shape ", self.shape,
                " cannot take ", indices.size(), " indices")) {
    return {};
  }
  indices.resize(self.rank());
  Dims indexed;
  Dims block;
  Tensor rest = self;
  for (int d = self.rank() - 1; d >= 0; --d) {
    if (!indices[d]) continue;
    indexed.insert(indexed.begin(), d);
    block = Broadcast(c, block, indices[d]->shape);
    rest = rest.Selected(d, 0);
  }
  if (!c.Expect(!indexed.empty(), "there is no index")) return {};
  // The indices' shape takes the place of their dimensions if those are
  // neighbours, and otherwise comes first.
  const int place =
      indexed.back() - indexed.front() < indexed.size() ? indexed.front() : 0;
  const auto around = [&](const Dims& outside, const Dims& inside) {
    return outside.First(place) + inside + outside.From(place);
  };
  Selection selection = {around(rest.shape, block), {.wraps = wraps}};
  for (const int d : indexed) {
    Tensor spread = Expand(c, *indices[d], block);
    spread.shape = selection.shape;
    spread.strides = around(Dims(rest.rank(), 0), spread.strides);
    AddIndices(c, selection, spread, self, d);
  }
  rest.shape = selection.shape;
  rest.strides = around(rest.strides, Dims(block.size(), 0));
  selection.index.indexed = StridedOf(rest);
  return selection;
}

// The elements that torch.gather and torch.scatter mean.
Selection SelectAlong(Context& c, const Tensor& self, int64_t dim,
                      const Tensor& indices) {
  const int d = c.Dim(dim, self.rank());
  if (!c.ExpectRank(indices, self.rank(), self.rank(), "the index")) return {};
  for (int i = 0; i < self.rank(); ++i) {
    c.Expect(i == d || indices.shape[i] <= self.shape[i], "the index's shape ",
             indices.shape, " exceeds ", self.shape);
  }
  Selection selection = {indices.shape, {.indexed = StridedOf(self)}};
  selection.index.indexed.strides[d] = 0;
  AddIndices(c, selection, indices, self, d);
  return selection;
}

void Transfer(Context& c, Selection selection, const Tensor& dense,
              bool scatters) {
  if (!c.ok() || dense.count() == 0) return;
  primitive::Index& index = selection.index;
  index.scatters = scatters;
  index.dense = StridedOf(dense);
  index.loops = {.rank = std::max(dense.rank(), 1), .sizes = {1}};
  std::ranges::copy(dense.shape, index.loops.sizes);
  c.Run(index);
}

Tensor Fetch(Context& c, const Selection& selection) {
  Tensor result = c.Result(selection.index.indexed.dtype, selection.shape);
  Transfer(c, selection, result, false);
  return result;
}

Tensor Index(Context& c, const Tensor& self, const IndexList& indices) {
  return Fetch(c, SelectByList(c, self, indices, true));
}

Tensor Embedding(Context& c, const Tensor& weight, const Tensor& indices) {
  return Fetch(c, SelectByList(c, weight, {indices}, false));
}

Tensor IndexSelect(Context& c, const Tensor& self, int64_t dim,
                   const Tensor& index) {
  IndexList indices(c.Dim(dim, self.rank()));
  indices.emplace_back(index.rank() == 0 ? index.Unsqueezed(0) : index);
  c.ExpectRank(index, 0, 1, "the index");
  return Fetch(c, SelectByList(c, self, indices, false));
}

Tensor IndexPut(Context& c, const Tensor& self, const IndexList& indices,
                const Tensor& values, bool accumulates) {
  c.Expect(!accumulates, "accumulate is not supported");
  Tensor result = CopyResult(c, self);
  if (indices.size() == 1 && indices[0] && indices[0]->dtype == DType::kBool &&
      values.count() == 1) {
    Tensor mask = *indices[0];
    while (mask.rank() < self.rank()) mask = mask.Unsqueezed(mask.rank());
    MapInto(c, result, Function::kWhere,
            {Reshaped(c, values, {}), result, mask});
    return result;
  }
  const Selection selection = SelectByList(c, result, indices, true);
  Transfer(c, selection,
           Expand(c, Converted(c, values, self.dtype), selection.shape), true);
  return result;
}

Tensor Scatter(Context& c, const Tensor& self, int64_t dim, const Tensor& index,
               const Operand& source) {
  Tensor result = CopyResult(c, self);
  Operand part = source;
  if (part.tensor &&
      c.ExpectRank(*part.tensor, index.rank(), index.rank(), "src")) {
    for (int d = 0; d < index.rank(); ++d) {
      c.Expect(index.shape[d] <= part.tensor->shape[d], "src is too small");
    }
    part.tensor->shape = index.shape;
  }
  const Tensor dense = c.Temporary(self.dtype, index.shape);
  CopyInto(c, dense, part);
  Transfer(c, SelectAlong(c, result, dim, index), dense, true);
  return result;
}

Tensor EmbeddingBag(Context& c, const Tensor& weight, Tensor indices,
                    Tensor offsets, int64_t mode, OptionalTensor weights,
                    bool has_end, std::optional<int64_t> padding_index) {
  c.ExpectRank(weight, 2, 2, "the weight");
  c.ExpectRank(indices, 1, 1, "indices");
  c.ExpectRank(offsets, 1, 1, "offsets");
  c.Expect(!IsFloat(indices.dtype) && !IsFloat(offsets.dtype),
           "indices and offsets must be integers");
  if (!c.Expect(mode >= 0 && mode <= (weights ? 0 : 2), "the mode cannot be ",
                mode)) {
    return {};
  }
  const Tensor table = Packed(c, weight);
  indices = Packed(c, Converted(c, indices, DType::kI64));
  offsets = Packed(c, Converted(c, offsets, DType::kI64));
  const int64_t bags = offsets.count() - (has_end ? 1 : 0);
  Tensor result = c.Result(DType::kF32, {bags, table.shape[1]});
  if (result.count() == 0) return result;
  c.Run(primitive::EmbeddingBag{
      .mode = static_cast<primitive::EmbeddingBag::Mode>(mode),
      .table = table.floats(),
      .entries = table.shape[0],
      .width = table.shape[1],
      .indices = reinterpret_cast<const int64_t*>(indices.data),
      .num_indices = indices.count(),
      .offsets = reinterpret_cast<const int64_t*>(offsets.data),
      .num_offsets = offsets.count(),
      .weights = PackedFloats(c, weights, indices.shape, "per_sample_weights"),
      .skipped_index = padding_index.value_or(-1),
      .bags = bags,
      .output = result.floats()});
  return result;
}

// Here a negative padding index counts from the end.
Tensor PaddedEmbeddingBag(Context& c, const Tensor& weight,
                          const Tensor& indices, const Tensor& offsets,
                          int64_t mode, const OptionalTensor& weights,
                          bool has_end, std::optional<int64_t> padding_index) {
  if (padding_index && *padding_index < 0 && weight.rank() > 0) {
    *padding_index += weight.shape[0];
  }
  return EmbeddingBag(c, weight, indices, offsets, mode, weights, has_end,
                      padding_index);
}

}  // namespace

Tensor Gather(Context& c, const Tensor& self, int64_t dim,
              const Tensor& index) {
  return Fetch(c, SelectAlong(c, self, dim, index));
}

void AddIndexing(OperatorTable& table) {
  table.Add("index.Tensor _unsafe_index.Tensor", "self, indices", Index);
  table.Add("index_select", "self, dim, index", IndexSelect);
  table.Add("gather", "self, dim, index, sparse_grad=False", Gather);
  table.Add("index_put index_put_", "self, indices, values, accumulate=False",
            IndexPut);
  table.Add("scatter.src scatter_.src", "self, dim, index, src", Scatter);
  table.Add("scatter.value scatter_.value", "self, dim, index, value", Scatter);
  table.Add("embedding",
            "weight, indices, padding_idx=-1, scale_grad_by_freq=False, "
            "sparse=False",
            Embedding);
  constexpr char kBag[] =
      "weight:float, indices, offsets, mode=0, per_sample_weights:float=None, "
      "include_last_offset=False, padding_idx=None, scale_grad_by_freq=False, "
      "sparse=False";
  table.Add("_embedding_bag _embedding_bag_forward_only", kBag, EmbeddingBag);
  table.Add("embedding_bag embedding_bag.padding_idx", kBag,
            PaddedEmbeddingBag);
}

}  // namespace tenon::kernels::exported
