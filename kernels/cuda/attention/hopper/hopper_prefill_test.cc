// The conformance cases hold FlashInfer's kernel to the reference under the
// build's table. These do so under others, and show which chunks it takes.

#include "kernels/cuda/attention/hopper/hopper_prefill.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "common/base/index.h"
#include "common/testing/status_testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kernels/cuda/cuda_backend.h"
#include "kernels/cuda/emulator/runtime/card.h"
#include "kernels/testing/conformance.h"
#include "kernels/testing/op_rig.h"

namespace tenon::kernels::cuda {
namespace {

using ::testing::ElementsAre;

constexpr char kList[] = "ListTiles";
constexpr char kFlashInfer[] = "flashinfer::PrefillWithKVCacheKernel";
constexpr char kOurs[] = "Prefill";

struct Batch {
  std::vector<OpRig::Chunk> chunks;
  int head_size = 64;
  int heads = 1;
  std::function<void(AttentionOp&)> change = [](AttentionOp&) {};
  int64_t workspace_bytes = 1 << 20;

  void operator()(OpRig& rig) const {
    rig.LimitWorkspace(workspace_bytes);
    const int cached = rig.BeginWholeContexts(chunks);
    const KvCache cache = rig.Cache(1, head_size);
    rig.Run(KvWriteOp{rig.step(), cache, rig.Input(cached, head_size),
                      rig.Input(cached, head_size)});
    rig.BeginStep(chunks);
    const int tokens = rig.shape().num_tokens;
    const int columns = heads * head_size;
    AttentionOp op = {rig.step(), cache, rig.Input(tokens, columns), 0.2,
                      rig.Output(tokens, columns, rig.dtype())};
    change(op);
    rig.Run(op);
  }
};

// Checks the batch against the reference, and returns its attention kernels.
std::vector<std::string> KernelsOf(const Batch& batch, int min_tokens = 20,
                                   bool deterministic = false,
                                   DType dtype = DType::kBF16) {
  Tuning tuning = kTuned;
  tuning.hopper_min_tokens = min_tokens;
  tuning.hopper_blocks = 1;
  const auto backend = CreateCudaBackend(deterministic, tuning).value();
  std::vector<std::string> names;
  emulator::Card::Locked()->observer = [&](const auto& launch) {
    names.push_back(launch.name.substr(0, launch.name.find('<')));
    if (names.back() == "StoreTokens") names.clear();
  };
  TENON_EXPECT_OK(CheckConformance(*backend, dtype, {"", batch}));
  emulator::Card::Locked()->observer = nullptr;
  return names;
}

TEST(HopperPrefillTest, TakesTheLongChunksAndLeavesTheRest) {
  EXPECT_THAT(KernelsOf({{{0, 0, 20}}}), ElementsAre(kList, kFlashInfer));
  EXPECT_THAT(KernelsOf({{{0, 0, 19}}}), ElementsAre(kOurs));
  EXPECT_THAT(KernelsOf({{{0, 7, 1}, {1, 0, 20}}}),
              ElementsAre(kList, kFlashInfer, "Decode"));
  EXPECT_THAT(KernelsOf({{{0, 0, 20}, {1, 3, 19}}}),
              ElementsAre(kList, kFlashInfer, kOurs));
}

TEST(HopperPrefillTest, LeavesWhatItsKernelCannotDo) {
  const std::function<void(AttentionOp&)> changes[] = {
      [](AttentionOp& op) { op.rules.window = 9; },
      [](AttentionOp& op) { op.rules.bidirectional = true; },
      [](AttentionOp& op) { op.rules.soft_cap = 2; },
      [](AttentionOp& op) { op.sinks = op.queries.data; },
      [](AttentionOp& op) { op.cache.table.mask = 1; },
      [](AttentionOp& op) { op.queries.row_stride = 0; }};
  for (const auto& change : changes) {
    EXPECT_THAT(KernelsOf({.chunks = {{0, 0, 20}}, .change = change}),
                ElementsAre(kOurs));
  }
  EXPECT_THAT(KernelsOf({.chunks = {{0, 0, 20}}, .workspace_bytes = 64}),
              ElementsAre(kOurs));
  const ChunkTile image = {.end = 8, .columns = 4, .is_bidirectional = true};
  EXPECT_THAT(KernelsOf({{{.num_tokens = 20, .tile = image}}}),
              ElementsAre(kOurs));
  EXPECT_THAT(KernelsOf({{{0, 0, 20}}}, 20, /*deterministic=*/true),
              testing::Not(testing::Contains(kFlashInfer)));
}

TEST(HopperPrefillTest, MatchesTheReferenceOnRandomRaggedBatches) {
  std::mt19937 random(1);
  // Mostly within one of a multiple of 32, where all tiles have their edges.
  const auto length = [&](int most) {
    return static_cast<int>(random() % 4 == 0
                                ? 1 + random() % most
                                : (1 + random() % (most / 32)) * 32 +
                                      random() % 3 - 1);
  };
  for (int trial = 0; trial < 24; ++trial) {
    Batch batch = {.head_size = 64 << trial % 3, .heads = 1 + trial % 2};
    for (int slot = 0; slot < 3; ++slot)
      batch.chunks.push_back(
          {slot, random() % 3 == 0 ? 0 : length(300), length(200)});
    SCOPED_TRACE(trial);
    EXPECT_THAT(KernelsOf(batch, /*min_tokens=*/2, /*deterministic=*/false,
                          trial % 4 < 2 ? DType::kBF16 : DType::kF16),
                testing::Contains(kFlashInfer));
  }
}

// A block that took a second tile with heads of 256 would race.
TEST(HopperPrefillTest, TakesMoreTilesThanTheCardHasMultiprocessors) {
  for (const int size : {64, 128, 256}) {
    EXPECT_THAT(KernelsOf({{{0, 0, 20}, {1, 9, 21}}, size, /*heads=*/67}),
                ElementsAre(kList, kFlashInfer));
  }
}

TEST(HopperPrefillTest, ListsMoreChunksThanABlockHasThreads) {
  Batch batch;
  for (int slot = 0; slot < 300; ++slot)
    batch.chunks.push_back({slot, slot % 5, slot % 100 == 99 ? 21 : 1});
  EXPECT_THAT(KernelsOf(batch), ElementsAre(kList, kFlashInfer, "Decode"));
}

TEST(MostTilesTest, IsNeverTooFewAndIsExactForEqualChunks) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 10'000; ++trial) {
    const auto min_tokens = static_cast<int>(2 + random() % 300);
    StepShape shape = {.num_chunks = static_cast<int>(1 + random() % 9)};
    int tiles = 0;
    for (int i = 0; i < shape.num_chunks; ++i) {
      const auto tokens = static_cast<int>(1 + random() % (1 << random() % 11));
      shape.num_tokens += tokens;
      shape.longest_chunk = std::max(shape.longest_chunk, tokens);
      if (tokens >= min_tokens) tiles += CeilDiv(tokens, 128);
    }
    ASSERT_GE(MostTiles(shape, min_tokens, 128), tiles);
  }
  EXPECT_EQ(
      MostTiles({.num_tokens = 8192, .num_chunks = 4, .longest_chunk = 2048},
                64, 128),
      64);
}

}  // namespace
}  // namespace tenon::kernels::cuda
