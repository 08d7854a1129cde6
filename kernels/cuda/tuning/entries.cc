#include "kernels/cuda/tuning/entries.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "kernels/cuda/tuning/table.h"

namespace tenon::kernels::cuda {
namespace {

using enum Entry::Scope;

// Llama 3.2 1B, Llama 3.1 8B, Gemma 3 12B, BERT-base and Qwen3-30B-A3B.
constexpr Heads k1BHeads = {32, 8, 64};
constexpr Heads k8BHeads = {32, 8, 128};
constexpr Heads kGemmaHeads = {16, 8, 256};
constexpr Heads kBertHeads = {12, 12, 64};
constexpr WeightShape k1BGateAndUp = {16384, 2048};
constexpr WeightShape k8BGateAndUp = {28672, 4096};
constexpr WeightShape k8BQkv = {6144, 4096};
constexpr WeightShape k8BDown = {4096, 14336};
constexpr WeightShape kExpertGateAndUp = {1536, 2048};
constexpr int kExperts = 128;

std::string TextOf(int value) { return absl::StrCat(value); }
template <typename Tile>
std::string TextOf(Tile tile) {
  const auto [first, second] = tile;
  return absl::StrCat("{", first, ", ", second, "}");
}

std::string LineOf(const Entry& entry, const Tuning& tuning) {
  return absl::StrCat(".", entry.name, " = ", entry.text_of(tuning), ",");
}

void ToOurKernels(Tuning& tuning) { tuning.hopper_min_tokens = 0; }
void ToFlashInfer(Tuning& tuning) { tuning.hopper_min_tokens = 16; }
void ToOurGatedMatMul(Tuning& tuning) { tuning.gated_max_rows = 16; }
void AsChosen(Tuning& /*tuning*/) {}

template <typename T, size_t kCount>
Entry MakeEntry(std::string name, T Tuning::* field,
                const std::array<T, kCount>& values,
                std::vector<std::string> cases, std::vector<Workload> workloads,
                Entry::Scope scope = kEveryCard,
                void (*route)(Tuning&) = ToOurKernels) {
  const auto candidates_from = [=](const Tuning& tuning) {
    std::vector<Tuning> candidates = {tuning};
    for (const T& value : values) {
      if (value != tuning.*field)
        candidates.emplace_back(tuning).*field = value;
    }
    return candidates;
  };
  return {std::move(name),
          [=](const Tuning& tuning) { return TextOf(tuning.*field); },
          candidates_from,
          std::move(cases),
          std::move(workloads),
          scope,
          route};
}

// Long prompts, short ones, and a late chunk of a very long one.
std::vector<Workload> Prompts(Heads heads) {
  return {AttentionWorkload(heads, {{4, 2048, 2048}}),
          AttentionWorkload(heads, {{8, 256, 256}}),
          AttentionWorkload(heads, {{1, 16384, 1024}})};
}

// Long prompts, and chunks on both sides of each threshold.
std::vector<Workload> ChunksOfEveryLength() {
  std::vector<Workload> workloads;
  for (const Heads heads : {k1BHeads, k8BHeads, kGemmaHeads})
    workloads.push_back(AttentionWorkload(heads, {{4, 2048, 2048}}));
  for (const int tokens : {24, 48, 96, 160}) {
    workloads.push_back(
        AttentionWorkload(k8BHeads, {{2048 / tokens, tokens, tokens}}));
    workloads.push_back(AttentionWorkload(k8BHeads, {{2, 4096, tokens}}));
  }
  return workloads;
}

std::vector<Workload> Decoding() {
  return {AttentionWorkload(k8BHeads, {{1, 1024, 1}}),
          AttentionWorkload(k8BHeads, {{1, 8192, 1}}),
          AttentionWorkload(k8BHeads, {{128, 1024, 1}}),
          AttentionWorkload(k8BHeads, {{1, 32768, 1}, {127, 256, 1}}),
          AttentionWorkload(k1BHeads, {{1, 1024, 1}}),
          AttentionWorkload(k1BHeads, {{128, 1024, 1}})};
}

std::vector<Workload> GatedMlps() {
  std::vector<Workload> workloads;
  for (const WeightShape weight : {k8BGateAndUp, k1BGateAndUp}) {
    for (const int rows : {1, 8, 16})
      workloads.push_back(GatedWorkload(rows, weight));
  }
  return workloads;
}

std::vector<Workload> Quantized(Encoding encoding,
                                const std::vector<int>& row_counts) {
  std::vector<Workload> workloads;
  for (const WeightShape weight : {k8BQkv, k8BDown}) {
    for (const int rows : row_counts)
      workloads.push_back(QuantizedWorkload(rows, weight, encoding));
  }
  return workloads;
}

Workload Experts(int rows, Encoding encoding = {}) {
  return ExpertsWorkload(rows, kExperts, kExpertGateAndUp, encoding);
}

std::vector<Workload> WeightOnly() {
  std::vector<Workload> workloads = Quantized(kQ4_K, {1, 64});
  workloads.insert(workloads.end(), {QuantizedWorkload(1, k8BDown, kFp8),
                                     Experts(8), Experts(4096)});
  return workloads;
}

}  // namespace

std::vector<Entry> AllEntries() {
  const std::vector<std::string> decode_cases = {
      "AttentionPageEdges", "AttentionLongDecode", "AttentionDecode"};
#define TENON_ENTRY(field, ...) MakeEntry(#field, &Tuning::field, __VA_ARGS__)
  return {
      TENON_ENTRY(hopper_tile_64, kHopperTiles64,
                  {"AttentionLongChunksHead64", "AttentionManyTiles"},
                  Prompts(k1BHeads), kHopper, ToFlashInfer),
      TENON_ENTRY(hopper_tile_128, kHopperTiles128,
                  {"AttentionLongChunksHead128", "ManyTilesHead128"},
                  Prompts(k8BHeads), kHopper, ToFlashInfer),
      TENON_ENTRY(hopper_tile_256, kHopperTiles256,
                  {"AttentionLongChunksHead256", "ManyTilesHead256"},
                  Prompts(kGemmaHeads), kHopper, ToFlashInfer),
      TENON_ENTRY(prefill_blocks_64, kPrefillBlocks64,
                  {"AttentionLongChunksHead64", "AttentionBidirectional"},
                  {AttentionWorkload(kBertHeads, {{64, 128, 128}},
                                     {.bidirectional = true}),
                   AttentionWorkload(k1BHeads, {{4, 2048, 2048}})}),
      TENON_ENTRY(prefill_blocks_128, kPrefillBlocks128,
                  {"AttentionLongChunksHead128", "AttentionHead96"},
                  {AttentionWorkload(k8BHeads, {{4, 2048, 2048}}),
                   AttentionWorkload(k8BHeads, {{32, 1024, 5}})}),
      TENON_ENTRY(decode_teams, kDecodeTeams, decode_cases, Decoding()),
      TENON_ENTRY(gated_tile, kGatedTiles, {"GatedMatMul"}, GatedMlps(),
                  kEveryCard, ToOurGatedMatMul),
      TENON_ENTRY(weight_only_tile, kWeightOnlyTiles,
                  {"QuantizedQ4K", "QuantizedGated", "QuantizedLongSums",
                   "GroupedMatMul"},
                  WeightOnly()),
      TENON_ENTRY(hopper_blocks, std::array{0, 1, 2}, {"AttentionManyTiles"},
                  Prompts(k8BHeads), kHopper, ToFlashInfer),
      TENON_ENTRY(hopper_min_tokens, std::array{0, 16, 32, 64, 128, 256},
                  {"AttentionLongChunks", "AttentionMixed"},
                  ChunksOfEveryLength(), kHopper, AsChosen),
      TENON_ENTRY(decode_blocks_percent, std::array{34, 67, 100, 200},
                  decode_cases, Decoding()),
      TENON_ENTRY(decode_min_pages, std::array{2, 4, 8, 16}, decode_cases,
                  Decoding()),
      TENON_ENTRY(decode_set_up_pages, std::array{1, 4, 8, 16}, decode_cases,
                  Decoding()),
      TENON_ENTRY(fixed_order_blocks, std::array{2, 3, 6, 12}, decode_cases,
                  {AttentionWorkload(k8BHeads, {{1, 32768, 1}}),
                   AttentionWorkload(k8BHeads, {{16, 8192, 1}}),
                   AttentionWorkload(k8BHeads, {{64, 2048, 1}})},
                  kDeterministic),
      TENON_ENTRY(gated_max_rows, std::array{0, 1, 8, 16}, {"GatedMatMul"},
                  GatedMlps()),
      TENON_ENTRY(weight_only_max_rows, std::array{32, 64, 128, 256},
                  {"QuantizedQ4K", "QuantizedManyRows", "QuantizedSlabs"},
                  Quantized(kQ4_K, {48, 96, 192})),
      // None is lower, so that a sweep costs small batches no accuracy.
      TENON_ENTRY(fp8_weight_only_max_rows, std::array{32, 64, 128},
                  {"QuantizedFp8", "QuantizedBlockFp8"},
                  Quantized(kFp8, {48, 96})),
      TENON_ENTRY(expert_small_tile_rows, std::array{2, 4, 8, 16},
                  {"GroupedMatMul"},
                  {Experts(3 * kExperts), Experts(6 * kExperts),
                   Experts(12 * kExperts), Experts(6 * kExperts, kQ4_K)}),
  };
#undef TENON_ENTRY
}

absl::StatusOr<Tuning> ParseTable(std::string_view text) {
  Tuning tuning = kTuned;
  for (const Entry& entry : AllEntries()) {
    const std::vector<Tuning> candidates = entry.candidates_from(tuning);
    const auto found = std::ranges::find_if(candidates, [&](const Tuning& one) {
      return absl::StrContains(text, LineOf(entry, one));
    });
    if (found == candidates.end())
      return InvalidArgument("it gives ", entry.name,
                             " none of its candidates");
    tuning = *found;
  }
  return tuning;
}

std::string TableText(const Tuning& tuning, std::string_view card) {
  std::string text = absl::StrCat(
      R"(// Written by the sweep in this folder. tuning.h explains the entries.

#ifndef TENON_KERNELS_CUDA_TUNING_TABLE_H_
#define TENON_KERNELS_CUDA_TUNING_TABLE_H_

#include "kernels/cuda/tuning/tuning.h"

namespace tenon::kernels::cuda {

// Last swept on: )",
      card, "\ninline constexpr Tuning kTuned = {\n");
  for (const Entry& entry : AllEntries())
    absl::StrAppend(&text, "    ", LineOf(entry, tuning), "\n");
  return text + R"(};

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_TUNING_TABLE_H_
)";
}

}  // namespace tenon::kernels::cuda
