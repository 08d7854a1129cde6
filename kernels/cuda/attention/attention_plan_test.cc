#include "kernels/cuda/attention/attention_plan.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>

#include "gtest/gtest.h"

namespace tenon::kernels::cuda {
namespace {

constexpr int kBlocks = 6 * 132;
constexpr int64_t kScratch = 32 << 20;

alignas(16) std::byte memory[16];

AttentionOp MakeOp(int heads, int kv_heads, int head_size,
                   DType dtype = DType::kBF16) {
  const Matrix matrix = {memory, dtype, heads * head_size, heads * head_size};
  return {.cache = {memory, dtype, /*page_size=*/16, kv_heads, head_size},
          .queries = matrix,
          .output = matrix};
}

TEST(FitsTensorCoresTest, TakesSixteenBitHeadsOfTheUsualSizes) {
  EXPECT_TRUE(FitsTensorCores(MakeOp(12, 12, 32)));
  for (const int size : {96, 128, 256, 512})
    EXPECT_TRUE(FitsTensorCores(MakeOp(32, 8, size)));
  EXPECT_TRUE(FitsTensorCores(MakeOp(9, 3, 64, DType::kF16)));
  EXPECT_FALSE(FitsTensorCores(MakeOp(32, 8, 128, DType::kF32)));
  EXPECT_FALSE(FitsTensorCores(MakeOp(32, 8, 80)));
}

TEST(FitsTensorCoresTest, WidensAnEightBitCacheAndStillFusesTheWrite) {
  for (const DType cached : {DType::kI8, DType::kF8E4M3}) {
    for (const DType dtype : {DType::kF32, DType::kF16, DType::kBF16}) {
      AttentionOp op = MakeOp(32, 8, 128, dtype);
      op.cache.dtype = cached;
      EXPECT_TRUE(FitsTensorCores(op));
      EXPECT_EQ(TensorCoreType(op), dtype == DType::kF32 ? DType::kF16 : dtype);
      const KvWriteOp write = {.cache = op.cache, .keys = {.dtype = dtype}};
      EXPECT_EQ(CanDecodeAndWrite(op, write, 1), dtype != DType::kF32);
    }
  }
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

TEST(CanDecodeAndWriteTest, RefusesAnOutputThatOverlapsAnInput) {
  alignas(16) static std::byte arena[4096];
  // Each has rows of 64 bytes.
  const auto at = [](int offset) {
    return Matrix{arena + offset, DType::kBF16, 32, 32};
  };
  AttentionOp op = MakeOp(1, 1, 32);
  op.output = at(0);
  const KvWriteOp write = {
      .cache = op.cache, .keys = at(1024), .values = at(256)};
  EXPECT_TRUE(CanDecodeAndWrite(op, write, /*rows=*/4));
  EXPECT_FALSE(CanDecodeAndWrite(op, write, /*rows=*/5));
}

TEST(DecodeSharesTest, FillTheDeviceOnce) {
  const AttentionOp op = MakeOp(32, 8, 128);
  EXPECT_EQ(DecodeShares(op, 128, /*blocks=*/396, kScratch), 396 / 8);
  EXPECT_EQ(DecodeShares(op, 128, /*blocks=*/4, kScratch), 1);
  EXPECT_EQ(DecodeShares(MakeOp(8, 1, 128), 1, 396, kScratch), kMaxSplits);
}

TEST(DecodeSharesTest, StayWithinTheScratchMemory) {
  const AttentionOp op = MakeOp(71, 1, 512);
  for (const int64_t scratch : {int64_t{0}, int64_t{1'000'000}, kScratch}) {
    const int shares = DecodeShares(op, 1024, 4224, scratch);
    EXPECT_GE(shares, 1);
    EXPECT_LE(DecodeScratchBytes(op, shares), scratch);
    EXPECT_GT(DecodeScratchBytes(op, shares + 1), scratch);
  }
}

AttentionOp OpWithContext(int tokens) {
  AttentionOp op = MakeOp(32, 8, 128);
  op.step.pages_per_slot = CeilDiv(tokens, kPageSize);
  return op;
}

int SplitsOf(const AttentionOp& op, int chunks, int tokens) {
  return StretchSplits(op, {.num_tokens = tokens, .num_chunks = chunks},
                       kBlocks, kScratch);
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

TEST(ShareLengthTest, CoversTheLineAndSplitsNoContextTooOften) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 10'000; ++trial) {
    const uint32_t longest = 1 + random() % (1 << random() % 20);
    const uint32_t start = random() % (1 << random() % 20);
    const uint32_t shares = 1 + random() % 2000;
    const uint32_t length =
        ShareLength(start + longest, longest, shares, 1 + random() % 32);
    ASSERT_GE(length * shares, start + longest);
    ASSERT_LT((start + longest - 1) / length - start / length, kMaxSplits);
  }
}

}  // namespace

}  // namespace tenon::kernels::cuda
