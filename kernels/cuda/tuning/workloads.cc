#include "kernels/cuda/tuning/workloads.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/byte_size.h"
#include "common/base/index.h"

namespace tenon::kernels::cuda {
namespace {

constexpr DType kType = DType::kBF16;
constexpr WeightShape kShrunkWeight = {32, 256};

// Enough layers of `bytes` to exceed any L2 cache several times.
int64_t NumLayers(int64_t bytes, bool shrinks) {
  return shrinks ? 1 : std::clamp<int64_t>(CeilDiv(256 * kMiB, bytes), 1, 128);
}

int64_t BytesOf(WeightShape weight, const Encoding& encoding) {
  return encoding.is_dense() ? SizeOf(kType) * weight.n * weight.k
                             : QuantizedBytes(encoding, weight.n, weight.k);
}

WeightMatrix RandomWeight(OpRig& rig, WeightShape weight,
                          const Encoding& encoding) {
  return encoding.is_dense() ? rig.Weight(weight.n, weight.k, kType)
                             : rig.Weight(weight.n, weight.k, encoding);
}

// It is replayed from a graph.
StepShape DecodeStep(int rows) {
  return {.num_tokens = rows,
          .num_chunks = rows,
          .num_outputs = rows,
          .longest_chunk = 1};
}

std::string Describe(int rows, WeightShape weight, const Encoding& encoding) {
  return absl::StrCat(rows, " rows by ", weight.n, "x", weight.k, " ",
                      encoding.is_dense() ? "bf16" : NameOf(encoding));
}

MatMulOp MatMul(const Matrix& input, const WeightMatrix& weight,
                const Matrix& output, int rows) {
  return {.m = {Rows::Source::kTokens, rows},
          .n = weight.rows,
          .k = weight.columns,
          .a = MatMulOp::Operand::Of(input),
          .b = MatMulOp::Operand::Of(weight),
          .d = MatMulOp::Operand::Of(output)};
}

// Each row is the one before it, shifted. Drawing all the keys of a large batch
// would take longer than timing it.
Matrix OverlappingRows(OpRig& rig, int64_t rows, int64_t columns) {
  constexpr int64_t kShift = 8;
  return {rig.Input(1, rows * kShift + columns).data, kType, columns, kShift};
}

Layers SetUpAttention(OpRig& rig, bool shrinks, Heads heads,
                      const std::vector<Sequences>& batch,
                      AttentionRules rules) {
  if (shrinks) heads = {1, 1, heads.size};
  std::vector<OpRig::Chunk> fresh;
  for (auto [count, context, tokens] : batch) {
    if (shrinks) {
      const int past = std::min(context - tokens, 100);
      count = 1;
      tokens = std::min(tokens, 70);
      context = past + tokens;
    }
    for (int i = 0; i < count; ++i) {
      const auto slot = static_cast<int32_t>(fresh.size());
      fresh.push_back({slot, context - tokens, tokens});
    }
  }
  const int cached = rig.BeginWholeContexts(fresh);
  const int64_t kv_columns = int64_t{heads.kv} * heads.size;
  const Matrix keys = OverlappingRows(rig, cached, kv_columns);
  const Matrix values = OverlappingRows(rig, cached, kv_columns);
  std::vector<KvCache> caches(
      NumLayers(2 * SizeOf(kType) * kv_columns * cached, shrinks));
  for (KvCache& cache : caches) {
    cache = rig.Cache(heads.kv, heads.size);
    rig.Run(KvWriteOp{rig.step(), cache, keys, values});
  }

  rig.BeginStep(fresh);
  Layers layers = {.step = rig.shape()};
  const int64_t columns = int64_t{heads.queries} * heads.size;
  const Matrix queries = rig.Input(layers.step.num_tokens, columns);
  const Matrix output = rig.Output(layers.step.num_tokens, columns, kType);
  const float scale = 1 / std::sqrt(static_cast<float>(heads.size));
  for (const KvCache& cache : caches) {
    layers.ops.push_back(
        {AttentionOp{rig.step(), cache, queries, scale, output, rules}});
  }
  return layers;
}

}  // namespace

Workload AttentionWorkload(Heads heads, const std::vector<Sequences>& batch,
                           AttentionRules rules) {
  std::string name =
      absl::StrCat(heads.queries, "/", heads.kv, " heads of ", heads.size);
  for (const auto& [count, context, tokens] : batch)
    absl::StrAppend(&name, ", ", count, "x", context, "x", tokens);
  return {name, [=](OpRig& rig, bool shrinks) {
            return SetUpAttention(rig, shrinks, heads, batch, rules);
          }};
}

Workload GatedWorkload(int rows, WeightShape weight) {
  const auto set_up = [=](OpRig& rig, bool shrinks) {
    const WeightShape shape = shrinks ? kShrunkWeight : weight;
    const Matrix input = rig.Input(rows, shape.k);
    const Matrix both = rig.Output(rows, shape.n, kType);
    const int64_t half = shape.n / 2;
    const ElementwiseOp gate = {
        .rows = {Rows::Source::kTokens, rows},
        .activation = {ActivationKind::kSwish},
        .input = {both.data, kType, half, shape.n},
        .combine = ElementwiseOp::Combine::kTimes,
        .operand = {static_cast<std::byte*>(both.data) + half * SizeOf(kType),
                    kType, half, shape.n},
        .output = rig.Output(rows, half, kType)};
    Layers layers = {.step = DecodeStep(rows)};
    layers.ops.resize(NumLayers(BytesOf(shape, {}), shrinks));
    for (std::vector<Op>& ops : layers.ops)
      ops = {MatMul(input, RandomWeight(rig, shape, {}), both, rows), gate};
    return layers;
  };
  return {Describe(rows, weight, {}), set_up};
}

Workload QuantizedWorkload(int rows, WeightShape weight, Encoding encoding) {
  const auto set_up = [=](OpRig& rig, bool shrinks) {
    const WeightShape shape = shrinks ? kShrunkWeight : weight;
    const Matrix input = rig.Input(rows, shape.k);
    const Matrix output = rig.Output(rows, shape.n, kType);
    Layers layers = {.step = DecodeStep(rows)};
    layers.ops.resize(NumLayers(BytesOf(shape, encoding), shrinks));
    for (std::vector<Op>& ops : layers.ops)
      ops = {MatMul(input, RandomWeight(rig, shape, encoding), output, rows)};
    return layers;
  };
  Workload workload = {Describe(rows, weight, encoding), set_up};
  // Only some candidates round the activations to FP8, which costs 7e-4.
  if (encoding.values == ValueCode::kE4M3) workload.max_error = 2e-3;
  return workload;
}

Workload ExpertsWorkload(int rows, int experts, WeightShape weight,
                         Encoding encoding) {
  const auto set_up = [=](OpRig& rig, bool shrinks) {
    const WeightShape shape = shrinks ? kShrunkWeight : weight;
    const int count = shrinks ? 2 : experts;
    const int total = shrinks ? CeilDiv(rows * count, experts) : rows;
    const Matrix input = rig.Input(total, shape.k);
    const Matrix output = rig.Output(total, shape.n, kType);
    const WeightMatrix weights =
        RandomWeight(rig, {count * shape.n, shape.k}, encoding);
    // The layers share the weights, and differ in their routes.
    Layers layers = {.step = DecodeStep(total)};
    layers.ops.resize(
        NumLayers(std::min(total, count) * BytesOf(shape, encoding), shrinks));
    std::mt19937 random(1);
    for (std::vector<Op>& ops : layers.ops) {
      std::vector<int32_t> ends(count);
      for (int row = 0; row < total; ++row) ++ends[random() % count];
      std::inclusive_scan(ends.begin(), ends.end(), ends.begin());
      ops = {GroupedMatMulOp{.rows = {Rows::Source::kTokens, total},
                             .input = input,
                             .weights = weights,
                             .experts = count,
                             .ends = rig.UploadIndices(ends),
                             .output = output}};
    }
    return layers;
  };
  return {
      absl::StrCat(Describe(rows, weight, encoding), ", ", experts, " experts"),
      set_up};
}

}  // namespace tenon::kernels::cuda
