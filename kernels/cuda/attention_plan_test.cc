#include "kernels/cuda/attention_plan.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "gtest/gtest.h"

namespace tenon::kernels::cuda {
namespace {

constexpr int kMultiprocessors = 132;
constexpr int64_t kScratch = 32 << 20;

alignas(16) std::byte memory[16];

AttentionOp MakeOp(int heads, int kv_heads, int head_size,
                   DType dtype = DType::kBF16) {
  const Matrix matrix = {memory, dtype, heads * head_size, heads * head_size};
  return {.cache = {memory, dtype, /*page_size=*/16, kv_heads, head_size},
          .queries = matrix,
          .output = matrix};
}

TEST(FitsTensorCoresTest, TakesSixteenBitHeadsOf32To128) {
  EXPECT_TRUE(FitsTensorCores(MakeOp(12, 12, 32)));
  EXPECT_TRUE(FitsTensorCores(MakeOp(32, 8, 128)));
  EXPECT_TRUE(FitsTensorCores(MakeOp(9, 3, 64, DType::kF16)));
  EXPECT_FALSE(FitsTensorCores(MakeOp(32, 8, 128, DType::kF32)));
  EXPECT_FALSE(FitsTensorCores(MakeOp(32, 8, 80)));
}

TEST(FitsTensorCoresTest, RefusesOtherPagesBiasesAndMisalignedViews) {
  const auto fits_after = [](auto change) {
    AttentionOp op = MakeOp(32, 8, 128);
    change(op);
    return FitsTensorCores(op);
  };
  EXPECT_FALSE(fits_after([](AttentionOp& op) { op.cache.page_size = 32; }));
  EXPECT_FALSE(fits_after([](AttentionOp& op) { op.cache.data = memory + 8; }));
  EXPECT_FALSE(
      fits_after([](AttentionOp& op) { op.queries.data = memory + 2; }));
  EXPECT_FALSE(
      fits_after([](AttentionOp& op) { op.distance_bias.table = memory; }));
  EXPECT_FALSE(fits_after([](AttentionOp& op) { ++op.output.row_stride; }));
  EXPECT_TRUE(fits_after([](AttentionOp& op) { op.output.data = memory + 4; }));
}

TEST(StepKindTest, NeverSkipsAKernelThatIsNeeded) {
  for (int a = 1; a <= 4; ++a) {
    for (int b = 0; b <= 4; ++b) {
      const StepShape shape = {.num_tokens = a + b,
                               .num_chunks = b == 0 ? 1 : 2,
                               .longest_chunk = std::max(a, b)};
      EXPECT_EQ(HasPrefill(shape), a > 1 || b > 1) << a << " " << b;
      EXPECT_EQ(MayHaveDecode(shape), a == 1 || b == 1) << a << " " << b;
    }
  }
  EXPECT_FALSE(HasPrefill({}));
  EXPECT_FALSE(MayHaveDecode({}));
}

TEST(DecodeSplitsTest, SplitsOnlyWhileTheDeviceWouldIdle) {
  const AttentionOp op = MakeOp(32, 8, 128);
  EXPECT_EQ(DecodeSplits(op, 1, kMultiprocessors, kScratch), kMaxSplits);
  EXPECT_GE(8 * 8 * DecodeSplits(op, 8, kMultiprocessors, kScratch),
            kMultiprocessors);
  EXPECT_EQ(DecodeSplits(op, 128, kMultiprocessors, kScratch), 1);
}

TEST(DecodeSplitsTest, StaysWithinTheScratchMemory) {
  const AttentionOp op = MakeOp(71, 1, 64);
  for (const int64_t scratch : {int64_t{0}, int64_t{100'000}, kScratch}) {
    const int64_t most = MaxDecodeScratchBytes(op, kMultiprocessors, scratch);
    EXPECT_LE(most, scratch);
    for (int chunks = 1; chunks <= 1024; ++chunks) {
      const int splits = DecodeSplits(op, chunks, kMultiprocessors, scratch);
      ASSERT_GE(splits, 1);
      ASSERT_LE(DecodeScratchBytes(op, chunks, splits), most);
    }
  }
}

TEST(DecodeScratchBytesTest, HoldsAnOutputAndAWeightForEachHeadAndSplit) {
  EXPECT_EQ(DecodeScratchBytes(MakeOp(4, 2, 64), 3, 5), 3 * 4 * 5 * 65 * 4);
  EXPECT_EQ(DecodeScratchBytes(MakeOp(4, 2, 64), 3, 1), 0);
}

AttentionOp OpWithContext(int tokens) {
  AttentionOp op = MakeOp(32, 8, 128);
  op.step.pages_per_slot = CeilDiv(tokens, kPageSize);
  return op;
}

int SplitsOf(const AttentionOp& op, int chunks, int tokens) {
  return StretchSplits(op, {.num_tokens = tokens, .num_chunks = chunks},
                       kMultiprocessors, kScratch);
}

TEST(StretchSplitsTest, EveryPositionHasAStretch) {
  EXPECT_EQ(MaxStretches(OpWithContext(1)), 1);
  EXPECT_EQ(MaxStretches(OpWithContext(kStretchTokens)), 1);
  EXPECT_EQ(MaxStretches(OpWithContext(kStretchTokens + 1)), 2);
  EXPECT_EQ(StretchScratchBytes(OpWithContext(3 * kStretchTokens), 2),
            2 * 32 * 3 * 129 * 4);
}

TEST(StretchSplitsTest, SharesOnlyTheLongContextsOfAFewDecodingRows) {
  EXPECT_EQ(SplitsOf(OpWithContext(131'072), 1, 1), kMaxSplits);
  EXPECT_EQ(SplitsOf(OpWithContext(2048), 1, 1), 2048 / kStretchTokens);
  EXPECT_EQ(SplitsOf(OpWithContext(kStretchTokens), 1, 1), 1);
  EXPECT_EQ(SplitsOf(OpWithContext(2048), 2, 3), 1);
  EXPECT_EQ(SplitsOf(OpWithContext(2048), 128, 128), 1);
  EXPECT_EQ(SplitsOf(OpWithContext(2048), 0, 0), 1);
}

TEST(StretchSplitsTest, StaysWithinTheScratchMemory) {
  for (const int context : {600, 32'768, 131'072, 1 << 24}) {
    const AttentionOp op = OpWithContext(context);
    for (int chunks = 1; chunks <= 1024; ++chunks) {
      if (SplitsOf(op, chunks, chunks) == 1) continue;
      ASSERT_LE(StretchScratchBytes(op, chunks), kScratch);
    }
  }
}

TEST(SplitContextTest, CoversTheContextWithNoEmptySplit) {
  for (int splits = 1; splits <= kMaxSplits; ++splits) {
    for (int tokens = 1; tokens <= 40'000; tokens += 37) {
      const ContextSplit split = SplitContext(tokens, splits);
      ASSERT_LE(split.count, splits);
      ASSERT_GE(split.count * split.pages_each * kPageSize, tokens);
      ASSERT_LT((split.count - 1) * split.pages_each * kPageSize, tokens);
    }
  }
}

TEST(SplitContextTest, LeavesShortContextsWhole) {
  EXPECT_EQ(SplitContext(128, 32).count, 1);
  EXPECT_EQ(SplitContext(32'768, 32).count, 32);
}

}  // namespace

}  // namespace tenon::kernels::cuda
