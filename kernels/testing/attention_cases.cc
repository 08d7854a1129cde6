#include "kernels/testing/attention_cases.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "common/ir/float_convert.h"

namespace tenon::kernels {
namespace {

Matrix RotaryTable(OpRig& rig, int head_size, Rows rows) {
  std::vector<float> frequencies(head_size / 2);
  for (int i = 0; i < head_size / 2; ++i)
    frequencies[i] = std::pow(1e4, -2.0 * i / head_size);
  const Matrix table =
      rig.Output(rig.shape().num_tokens, head_size, DType::kF32);
  rig.Run(RotaryTableOp{
      rows, rig.step().positions,
      static_cast<float*>(rig.Upload(frequencies, DType::kF32)), table});
  return table;
}

void LatePositions(OpRig& rig) {
  rig.SetLimits(9, 1, 131072);
  rig.BeginStep({{0, 131063, 9}});
  RotaryTable(rig, 128, {Rows::Source::kTokens, 9});
}

void LongAndShortSequences(OpRig& rig) {
  rig.SetLimits(8, 2, 64);
  rig.BeginStep(
      {{0, 20, 3}, {1, 40, 2, true, {.token_limit = 1}, false, true}});
  const auto frequencies = [&rig] {
    return static_cast<float*>(rig.Upload(rig.Normal(6), DType::kF32));
  };
  rig.Run(RotaryTableOp{.rows = {Rows::Source::kTokens, 8},
                        .positions = rig.step().positions,
                        .inverse_frequencies = frequencies(),
                        .output = rig.Output(5, 12, DType::kF32),
                        .magnitude = 1.2,
                        .long_frequencies = frequencies(),
                        .step = rig.step()});
}

// Caches each sequence's `past` tokens in one step, then attends with its
// `fresh` ones in the next.
struct AttentionCase {
  struct Lengths {
    int past, fresh;
  };

  int heads, kv_heads, head_size;
  std::vector<Lengths> sequences;
  bool rotate = true;
  int gap = 0;
  AttentionRules rules;
  // The elements at the end of each head that are not rotated.
  int unrotated = 0;
  int bias_reach = 0;
  // Of the cache, before the pages that are used.
  int64_t unused_bytes = 0;
  std::optional<DType> cache_dtype;
  bool has_sinks = false;
  // As in KvCache. The layer has the last of each so many pages.
  int spread = 1;

  // Begins a step, and returns the op that caches its tokens.
  KvWriteOp WriteStep(OpRig& rig, const std::vector<OpRig::Chunk>& chunks,
                      const KvCache& cache, bool with_rotation) const {
    rig.BeginStep(chunks);
    const int tokens = rig.shape().num_tokens;
    KvWriteOp op = {.step = rig.step(),
                    .cache = cache,
                    .keys = rig.Input(tokens, kv_heads * head_size, gap),
                    .values = rig.Input(tokens, kv_heads * head_size, gap)};
    if (with_rotation) {
      op.rotary_table = RotaryTable(rig, head_size - unrotated,
                                    {Rows::Source::kTokens, tokens});
      op.queries = rig.Input(tokens, heads * head_size, gap);
      op.rotated_queries = rig.Output(tokens, heads * head_size, rig.dtype());
    }
    return op;
  }

  void operator()(OpRig& rig) const {
    std::vector<OpRig::Chunk> earlier;
    std::vector<OpRig::Chunk> now;
    std::vector<int> lengths(sequences.size());
    for (int slot = sequences.size(); const auto [past, fresh] : sequences) {
      now.push_back({--slot, past, fresh});
      if (past > 0) earlier.push_back({slot, 0, past});
      lengths[slot] = past + fresh;
    }
    rig.SkipPages(unused_bytes /
                  (KvVectorBytes(cache_dtype.value_or(rig.dtype()), head_size) *
                   2 * OpRig::kPageSize * kv_heads));
    rig.SetLimits(std::reduce(lengths.begin(), lengths.end()), lengths);
    KvCache cache = rig.Cache(spread * kv_heads, head_size, cache_dtype);
    cache.num_kv_heads = kv_heads;
    cache.spread = spread;
    cache.shift = spread - 1;
    if (!earlier.empty())
      rig.Run(WriteStep(rig, earlier, cache, /*with_rotation=*/false));
    for (const OpRig::Chunk& chunk : earlier) {
      rig.FreePages(chunk.slot,
                    rules.FirstKey(chunk.num_tokens) / OpRig::kPageSize);
    }
    const KvWriteOp write = WriteStep(rig, now, cache, rotate);
    const int tokens = rig.shape().num_tokens;
    const int columns = heads * head_size;
    AttentionOp op = {.step = rig.step(),
                      .cache = cache,
                      .queries = rotate ? write.rotated_queries
                                        : rig.Input(tokens, columns, gap),
                      .scale = 2 / std::sqrt(static_cast<float>(head_size)),
                      .output = rig.Output(tokens, columns, rig.dtype(), gap),
                      .rules = rules,
                      .distance_bias = {.reach = bias_reach}};
    if (bias_reach > 0)
      op.distance_bias.table = rig.Input(2 * bias_reach + 1, heads).data;
    if (has_sinks) op.sinks = rig.Upload(rig.Normal(heads, 5), rig.dtype());
    rig.RunAll({write, op});
    if (!rig.shape().IsDecodeOnly()) return;
    // If the two ops were fused, this shows what they left in the cache.
    op.output = rig.Output(tokens, columns, rig.dtype(), gap);
    rig.Run(op);
  }
};

// More sequences than a block has threads, and one long among them.
std::vector<AttentionCase::Lengths> ManyLengths() {
  std::vector<AttentionCase::Lengths> sequences(150);
  for (int i = 0; i < std::ssize(sequences); ++i)
    sequences[i] = {i == 133 ? 400 : i * i % 37, 1};
  return sequences;
}

// Caches sequences of one token, with one head of `size`, and returns their
// attention. That is each token's value as the cache gives it back.
std::vector<float> ValuesThroughCache(OpRig& rig, DType dtype, int size,
                                      const std::vector<float>& keys,
                                      const std::vector<float>& values) {
  const int rows = std::ssize(values) / size;
  rig.SetLimits(rows, rows, 1);
  std::vector<OpRig::Chunk> chunks(rows);
  for (int slot = 0; slot < rows; ++slot) chunks[slot] = {slot, 0, 1};
  rig.BeginStep(chunks);
  const auto matrix = [&](const std::vector<float>& numbers) {
    return Matrix{rig.Upload(numbers, rig.dtype()), rig.dtype(), size, size};
  };
  const KvCache cache = rig.Cache(1, size, dtype);
  const AttentionOp op = {rig.step(), cache, rig.Input(rows, size), 0.1,
                          matrix(std::vector<float>(values.size(), 7))};
  rig.RunAll({KvWriteOp{rig.step(), cache, matrix(keys), matrix(values)}, op});
  // If the two ops were fused, only this reads the cache.
  rig.Run(op);
  const std::vector<std::byte> bytes =
      rig.Download(static_cast<std::byte*>(op.output.data),
                   values.size() * SizeOf(rig.dtype()));
  std::vector<float> outputs(values.size());
  ConvertFloats(bytes.data(), rig.dtype(), outputs.size(), outputs.data(),
                DType::kF32);
  return outputs;
}

// Every FP8 number, the ties between them, and what is too small or too large.
void EveryFp8Number(OpRig& rig) {
  std::vector<float> values;
  for (int exponent = -17; exponent <= 4; ++exponent) {
    for (int mantissa = 32; mantissa < 64; ++mantissa) {
      values.push_back(std::ldexp(mantissa, exponent));
      values.push_back(-values.back());
    }
  }
  for (const float value : ValuesThroughCache(
           rig, DType::kF8E4M3, 64, rig.Normal(values.size()), values)) {
    rig.ReportExact(
        {std::isfinite(value) ? static_cast<int32_t>(value * 0x1p17f) : 1});
  }
}

// A key or a value that is not finite gives NaN, and one of zeros does not.
struct NotFiniteCase {
  DType dtype;
  int head_size;

  void operator()(OpRig& rig) const {
    const float elements[] = {NAN, INFINITY, -INFINITY, 0};
    const int rows = 2 * std::ssize(elements);
    std::vector<float> keys(rows * head_size);
    std::vector<float> values(rows * head_size);
    for (int row = 0; row < rows; ++row)
      (row % 2 == 0 ? keys : values)[row * head_size + 3] = elements[row / 2];
    const std::vector<float> outputs =
        ValuesThroughCache(rig, dtype, head_size, keys, values);
    for (int row = 0; row < rows; ++row)
      rig.ReportExact({std::isnan(outputs[row * head_size + 3])});
  }
};

AttentionCase CachedAs(DType dtype, int head_size,
                       std::vector<AttentionCase::Lengths> sequences) {
  return {.heads = 4,
          .kv_heads = 2,
          .head_size = head_size,
          .sequences = std::move(sequences),
          .cache_dtype = dtype};
}

std::vector<OpCase> EightBitCases(DType dtype) {
  return {
      {"Head32", CachedAs(dtype, 32, {{70, 5}, {3, 1}})},
      {"Head64", CachedAs(dtype, 64, {{150, 1}, {120, 19}})},
      {"Head96", CachedAs(dtype, 96, {{20, 1}, {60, 9}})},
      {"Head128", CachedAs(dtype, 128, {{140, 9}, {3, 1}})},
      {"Head256", CachedAs(dtype, 256, {{33, 3}, {30, 1}})},
      {"Head512", CachedAs(dtype, 512, {{17, 3}, {30, 1}})},
      {"OddHeads", CachedAs(dtype, 6, {{133, 7}})},
      {"DecodeOnly", CachedAs(dtype, 64, {{601, 1}, {0, 1}, {16, 1}})},
      {"DecodeOnlyHead512", CachedAs(dtype, 512, {{18, 1}})},
      {"DecodeLargeGroup", AttentionCase{.heads = 20,
                                         .kv_heads = 1,
                                         .head_size = 32,
                                         .sequences = {{21, 1}},
                                         .cache_dtype = dtype}},
      {"WindowAndSoftCap",
       AttentionCase{.heads = 2,
                     .kv_heads = 1,
                     .head_size = 64,
                     .sequences = {{100, 40}, {200, 1}},
                     .gap = 2,
                     .rules = {.window = 21, .soft_cap = 1.5},
                     .unrotated = 16,
                     .cache_dtype = dtype}},
      {"NotFinite", NotFiniteCase{dtype, 32}},
      {"NotFiniteOddHeads", NotFiniteCase{dtype, 6}},
  };
}

}  // namespace

std::vector<OpCase> AttentionCases() {
  std::vector<OpCase> cases = {
      {"RotaryTableLatePositions", LatePositions},
      {"RotaryTableLongAndShort", LongAndShortSequences},

      {"AttentionPageEdges",
       AttentionCase{9, 3, 64, {{0, 1}, {15, 1}, {16, 1}, {127, 1}, {128, 1}}}},
      {"AttentionLongDecode", AttentionCase{8, 2, 128, {{2100, 1}, {3, 1}}}},
      {"AttentionPrefill", AttentionCase{4, 1, 64, {{0, 150}}}},
      {"AttentionPrefillWideHeads",
       AttentionCase{2, 2, 128, {{0, 70}, {0, 17}}}},
      {"AttentionMixed",
       AttentionCase{
           6, 2, 64, {{300, 1}, {120, 37}, {0, 5}, {40, 1}, {63, 2}}}},
      // Each has a chunk that reaches every threshold for FlashInfer that the
      // sweep tries.
      {"AttentionLongChunksHead64",
       AttentionCase{4, 2, 64, {{0, 260}, {40, 1}, {390, 70}, {7, 20}}}},
      {"AttentionLongChunksHead128",
       AttentionCase{2, 1, 128, {{5, 63}, {200, 256}, {0, 64}}, false, 8}},
      {"AttentionLongChunksHead256",
       AttentionCase{1, 1, 256, {{20, 257}, {9, 3}}}},
      // More tiles than an H100 has multiprocessors.
      {"AttentionManyTilesHead64",
       AttentionCase{67, 1, 64, {{0, 64}, {40, 64}}, false}},
      {"AttentionLongChunkOddView",
       AttentionCase{1, 1, 64, {{0, 70}}, false, 2}},
      {"AttentionSpreadPages",
       AttentionCase{.heads = 2,
                     .kv_heads = 2,
                     .head_size = 64,
                     .sequences = {{20, 80}, {30, 1}, {3, 9}},
                     .spread = 3}},
      {"AttentionWithoutRotation",
       AttentionCase{3, 3, 64, {{20, 1}, {0, 33}}, false, 64}},
      {"AttentionLargeGroup", AttentionCase{71, 1, 64, {{30, 1}, {2, 3}}}},
      {"AttentionOddHeads",
       AttentionCase{2, 1, 20, {{140, 1}, {5, 30}}, true, 3}},
      {"AttentionHead96", AttentionCase{3, 1, 96, {{150, 1}, {60, 30}}}},
      {"AttentionHead256", AttentionCase{2, 1, 256, {{150, 1}, {30, 40}}}},
      {"AttentionHead512", AttentionCase{2, 1, 512, {{150, 1}, {20, 20}}}},
      {"AttentionDecodeHead96", AttentionCase{2, 2, 96, {{520, 1}, {16, 1}}}},
      {"AttentionDecodeHead256", AttentionCase{4, 2, 256, {{520, 1}, {0, 1}}}},
      {"AttentionDecodeHead512", AttentionCase{9, 1, 512, {{520, 1}, {31, 1}}}},
      {"AttentionDecodeLargeGroup",
       AttentionCase{20, 1, 32, {{520, 1}, {2, 1}}, false, 2}},
      {"AttentionDecodeManyLengths", AttentionCase{2, 1, 32, ManyLengths()}},
      {"AttentionDecodePartlyRotated", AttentionCase{.heads = 4,
                                                     .kv_heads = 2,
                                                     .head_size = 64,
                                                     .sequences = {{520, 1}},
                                                     .unrotated = 20}},
      {"AttentionDecodeOddlyRotated", AttentionCase{.heads = 2,
                                                    .kv_heads = 2,
                                                    .head_size = 64,
                                                    .sequences = {{9, 1}},
                                                    .unrotated = 2}},
      {"AttentionLongChunk", AttentionCase{2, 1, 32, {{1010, 30}}}},
      {"AttentionPartlyRotated", AttentionCase{.heads = 4,
                                               .kv_heads = 2,
                                               .head_size = 64,
                                               .sequences = {{9, 1}, {0, 20}},
                                               .unrotated = 16}},
      {"AttentionOddlyRotated", AttentionCase{.heads = 2,
                                              .kv_heads = 2,
                                              .head_size = 20,
                                              .sequences = {{0, 9}},
                                              .unrotated = 6}},
      {"AttentionWindow",
       AttentionCase{.heads = 2,
                     .kv_heads = 2,
                     .head_size = 64,
                     .sequences = {{480, 90}, {700, 1}, {0, 30}, {3, 1}},
                     .rules = {.window = 21}}},
      {"AttentionSinks",
       AttentionCase{.heads = 4,
                     .kv_heads = 2,
                     .head_size = 64,
                     .sequences = {{0, 19}, {30, 1}, {500, 20}},
                     .has_sinks = true}},
      {"AttentionSinksDecode", AttentionCase{.heads = 18,
                                             .kv_heads = 1,
                                             .head_size = 64,
                                             .sequences = {{0, 1}, {700, 1}},
                                             .rules = {.window = 600},
                                             .has_sinks = true}},
      {"AttentionWindowOfOne", AttentionCase{.heads = 1,
                                             .kv_heads = 1,
                                             .head_size = 32,
                                             .sequences = {{120, 20}},
                                             .rules = {.window = 1}}},
      {"AttentionWideWindowDecode",
       AttentionCase{.heads = 2,
                     .kv_heads = 1,
                     .head_size = 128,
                     .sequences = {{1700, 1}, {30, 1}},
                     .rules = {.window = 1000}}},
      {"AttentionSoftCap", AttentionCase{.heads = 4,
                                         .kv_heads = 2,
                                         .head_size = 64,
                                         .sequences = {{140, 1}, {3, 40}},
                                         .rules = {.soft_cap = 1.5}}},
      {"AttentionBidirectional",
       AttentionCase{.heads = 3,
                     .kv_heads = 3,
                     .head_size = 32,
                     .sequences = {{0, 131}, {0, 1}, {0, 17}},
                     .rotate = false,
                     .rules = {.bidirectional = true}}},
      {"AttentionBidirectionalWindow",
       AttentionCase{.heads = 1,
                     .kv_heads = 1,
                     .head_size = 64,
                     .sequences = {{0, 540}, {0, 5}},
                     .rules = {.bidirectional = true, .window = 33}}},
      {"AttentionDistanceBias", AttentionCase{.heads = 3,
                                              .kv_heads = 3,
                                              .head_size = 64,
                                              .sequences = {{0, 140}, {0, 3}},
                                              .rotate = false,
                                              .rules = {.bidirectional = true},
                                              .bias_reach = 12}},

      {"CacheF16", CachedAs(DType::kF16, 64, {{150, 1}, {20, 19}})},
      {"CacheBf16", CachedAs(DType::kBF16, 128, {{140, 9}, {3, 1}})},
      {"CacheF32", CachedAs(DType::kF32, 32, {{40, 5}, {3, 1}})},
      {"CacheF16DecodeOnly", CachedAs(DType::kF16, 32, {{600, 1}, {0, 1}})},
      {"CacheBf16Head256", CachedAs(DType::kBF16, 256, {{17, 3}, {30, 1}})},
      {"CacheBf16OddHeads", CachedAs(DType::kBF16, 6, {{33, 7}})},
      {"CacheFp8EveryNumber", EveryFp8Number},
  };
  for (const auto& [name, run] : EightBitCases(DType::kI8))
    cases.push_back({"CacheInt8" + name, run});
  for (const auto& [name, run] : EightBitCases(DType::kF8E4M3))
    cases.push_back({"CacheFp8" + name, run});
  return cases;
}

std::vector<OpCase> LargeAttentionCases() {
  const auto far_pages = [](int head_size) {
    return AttentionCase{.heads = 8,
                         .kv_heads = 2,
                         .head_size = head_size,
                         .sequences = {{300, 1}, {20, 37}, {3, 64}},
                         .unused_bytes = int64_t{8} << 30};
  };
  return {
      {"Decode32kHead64",
       AttentionCase{4, 1, 64, {{32767, 1}, {8192, 1}, {5, 1}}}},
      {"Decode32kHead128", AttentionCase{8, 2, 128, {{32767, 1}}}},
      {"Prefill32kHead64", AttentionCase{3, 1, 64, {{32745, 23}, {4000, 1}}}},
      {"Prefill32kHead128", AttentionCase{4, 1, 128, {{32751, 17}}}},
      {"Prefill32kLongChunk", AttentionCase{1, 1, 128, {{32700, 68}}}},
      {"Window32k", AttentionCase{.heads = 2,
                                  .kv_heads = 1,
                                  .head_size = 128,
                                  .sequences = {{32767, 1}, {32700, 40}},
                                  .rules = {.window = 4096}}},
      {"ManyTilesHead128",
       AttentionCase{46, 2, 128, {{0, 64}, {40, 64}, {1, 65}}}},
      {"ManyTilesHead256",
       AttentionCase{46, 2, 256, {{0, 64}, {9, 64}, {1, 65}}}},
      {"ManyContexts",
       AttentionCase{8, 8, 64,
                     std::vector<AttentionCase::Lengths>(110, {530, 1})}},
      {"FarPagesHead64", far_pages(64)},
      {"FarPagesHead128", far_pages(128)},
      {"FarPagesInt8", AttentionCase{.heads = 4,
                                     .kv_heads = 2,
                                     .head_size = 64,
                                     .sequences = {{40, 1}, {20, 7}},
                                     .unused_bytes = int64_t{8} << 30,
                                     .cache_dtype = DType::kI8}},
      {"FarPagesDecodeOnly", AttentionCase{.heads = 8,
                                           .kv_heads = 2,
                                           .head_size = 128,
                                           .sequences = {{300, 1}, {20, 1}},
                                           .unused_bytes = int64_t{8} << 30}},
  };
}

}  // namespace tenon::kernels
