// The expected values are worked out from NVIDIA's "Parallel Thread Execution
// ISA". The common instructions also answer to PyTorch, through the tests that
// run kernels; these are the corners.

#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/testing/status_testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kernels/cuda/emulator/testing/ptx_runner.h"

namespace tenon::kernels::cuda::emulator {
namespace {

using ::absl::StatusCode;

// What `code` leaves in %r9, in each of `threads`.
std::vector<uint32_t> Results(std::string_view code, int threads = 1,
                              std::string_view functions = "") {
  const auto result = RunPtx(
      ModuleWith(absl::StrCat(code, " st.global.u32 [%rd1], %r9;"), functions),
      threads);
  EXPECT_TRUE(result.ok()) << result.status();
  if (!result.ok()) return std::vector<uint32_t>(threads);
  return {result->words.begin(), result->words.begin() + threads};
}

TEST(InstructionsTest, CornersOfArithmetic) {
  const std::pair<const char*, uint32_t> cases[] = {
      {"shr.s32 %r9, -8, 40;", 0xFFFFFFFF},
      {"shr.u32 %r9, -8, 32;", 0},
      {"shl.b32 %r9, 1, 32;", 0},
      {"mul.hi.s32 %r9, -2, 3;", 0xFFFFFFFF},
      {"mul.hi.u32 %r9, -2, 3;", 2},
      {"mul.wide.s16 %r9, -2, 300;", static_cast<uint32_t>(-600)},
      {"div.s32 %r9, -7, 2;", static_cast<uint32_t>(-3)},
      {"div.s32 %r9, 0x80000000, -1;", 0x80000000},
      {"rem.s32 %r9, -7, 2;", 0xFFFFFFFF},
      {"min.u32 %r9, -1, 1;", 1},
      {"clz.b64 %r9, 1;", 63},
      {"bfi.b32 %r9, 0xAB, 0x11111111, 8, 4;", 0x11111B11},
      {"bfe.u32 %r9, 0xABCD, 4, 8;", 0xBC},
      {"prmt.b32 %r9, 0x03020180, 0x07060504, 0x7418;", 0x070401FF},
      {"add.cc.u32 %r8, -1, 1; addc.u32 %r9, 5, 0;", 6},
      {"sub.cc.u32 %r8, 0, 1; subc.u32 %r9, 5, 0;", 4},
      {"mad.lo.cc.u32 %r8, -1, 1, 1; madc.hi.u32 %r9, -1, -1, 0;", 0xFFFFFFFF},
      // 1 + 2^-24 lies halfway between two floats.
      {"add.rn.f32 %r9, 0f3F800000, 0f33800000;", 0x3F800000},
      {"add.rp.f32 %r9, 0f3F800000, 0f33800000;", 0x3F800001},
      {"fma.rm.f32 %r9, 0fBF800000, 0f3F800000, 0fB3800000;", 0xBF800001},
      {"max.f32 %r9, 0f7FC00000, 0f3F800000;", 0x3F800000},
      {"min.f32 %r9, 0f00000000, 0f80000000;", 0x80000000},
      {"copysign.f32 %r9, 0f80000000, 0f40000000;", 0xC0000000},
      {"ex2.approx.ftz.f32 %r9, 0fC3020000;", 0},                // 2^-130
      {"mul.ftz.f32 %r9, 0f80800000, 0f3F000000;", 0x80000000},  // -2^-127
      {"mul.ftz.f32 %r9, 0f00400000, 0f40800000;", 0},
      {"setp.eq.ftz.f32 %p1, 0f00000001, 0f00000000; selp.u32 %r9, 1, 0, %p1;",
       1},
      {"mov.u32 %r9, 0; { bra end; end: add.u32 %r9, %r9, 1; }"
       "{ bra end; mov.u32 %r9, 9; end: bra out; } mov.u32 %r9, 9; out:",
       1},
      {"ex2.approx.f32 %r9, 0fC3020000;", 0x00080000},
      {"div.approx.f32 %r9, 0f7F000000, 0f7F000000;", 0},
      {"setp.ne.f32 %p1, 0f7FC00000, 0f00000000; selp.u32 %r9, 1, 0, %p1;", 0},
      {"setp.neu.f32 %p1, 0f7FC00000, 0f00000000; selp.u32 %r9, 1, 0, %p1;", 1},
      {"cvt.rni.s32.f32 %r9, 0f40200000;", 2},  // 2.5
      {"cvt.rzi.s32.f32 %r9, 0f7F800000;", 0x7FFFFFFF},
      {"cvt.rzi.s32.f32 %r9, 0f7FC00000;", 0},
      {"cvt.sat.f32.f32 %r9, 0f40000000;", 0x3F800000},
      // The first source is the upper half. Both of these are ties.
      {"cvt.rn.bf16x2.f32 %r9, 0f3F808000, 0f3F818000;", 0x3F803F82},
      {"cvt.rn.f16x2.f32 %r9, 0f3F800000, 0f47800000;", 0x3C007C00},
      // 1.5 times -2, and the smallest subnormal number times 2^8 or 2^120.
      {"fma.rn.f16x2 %r9, 0x3E000001, 0xC0005C00, 0;", 0xC2000100},
      {"fma.rn.bf16x2 %r9, 0x3FC00001, 0xC0007B80, 0;", 0xC0403900},
      // 1.5 times (1 + one unit) is a tie, which a tiny addend breaks
      // downwards.
      {"fma.rn.f16x2 %r9, 0x3E003E00, 0x3C013C01, 0x00008001;", 0x3E023E01},
      {"fma.rn.bf16x2 %r9, 0x3FC03FC0, 0x3F813F81, 0x0000A000;", 0x3FC23FC1},
      {"mov.b64 %rd2, {1, 2}; mov.b64 {_, %r9}, %rd2;", 2},
      {"mov.b64 %rd2, {1, 2}; cvt.s32.s16 %r9, %rd2;", 1},
      {"st.global.u8 [%rd0], 255; ld.global.s8 %rd2, [%rd0];"
       "mov.b64 {_, %r9}, %rd2;",
       0xFFFFFFFF},
      {"mov.u32 %r9, 1; { .reg .b32 %r9; mov.u32 %r9, 2; }", 1},
  };
  for (const auto& [code, expected] : cases)
    EXPECT_EQ(Results(code).front(), expected) << code;
}

TEST(InstructionsTest, ShufflesStayWithinTheirSegments) {
  // 6175 and 6144 are what a width of 8 gives.
  const auto shuffled = [](std::string_view mode, int b, int bounds) {
    return Results(absl::StrCat("shfl.sync.", mode, ".b32 %r9|%p1, %r0, ", b,
                                ", ", bounds, ", -1;"),
                   32);
  };
  const auto up = shuffled("up", 2, 6144);
  const auto down = shuffled("down", 2, 6175);
  const auto index = shuffled("idx", 3, 6175);
  const auto butterfly = shuffled("bfly", 5, 31);
  for (int lane = 0; lane < 32; ++lane) {
    EXPECT_EQ(up[lane], lane % 8 < 2 ? lane : lane - 2);
    EXPECT_EQ(down[lane], lane % 8 >= 6 ? lane : lane + 2);
    EXPECT_EQ(index[lane], lane / 8 * 8 + 3);
    EXPECT_EQ(butterfly[lane], lane ^ 5);
  }
}

TEST(InstructionsTest, LanesThatPartMeetAgainForAVote) {
  // Lane i goes round the loop i + 1 times.
  EXPECT_THAT(Results(R"(
      mov.u32 %r8, 0;
    again:
      add.u32 %r8, %r8, 1;
      setp.le.u32 %p1, %r8, %r0;
      @%p1 bra again;
      setp.gt.u32 %p2, %r8, 3;
      vote.sync.ballot.b32 %r9, %p2, -1;)",
                      5),
              testing::Each(0b11000));
}

TEST(InstructionsTest, ACallGivesEachThreadItsOwnResult) {
  constexpr char kTwice[] = R"(
    .func (.param .b32 result) twice(.param .b32 x) {
      .reg .b32 %r<2>;
      ld.param.b32 %r0, [x];
      add.u32 %r1, %r0, %r0;
      st.param.b32 [result], %r1;
      ret;
    })";
  EXPECT_THAT(Results(R"({
      .param .b32 in; .param .b32 out;
      st.param.b32 [in], %r0;
      call.uni (out), twice, (in);
      ld.param.b32 %r9, [out];
    } add.u32 %r9, %r9, %r0;)",
                      3, kTwice),
              testing::ElementsAre(0, 3, 6));
}

TEST(InstructionsTest, CountsAnInstructionOnceForTheLanesThatReachItTogether) {
  // Beside these there are six in front, and the exit.
  TENON_ASSERT_OK_AND_ASSIGN(const PtxResult result, RunPtx(ModuleWith(R"(
      setp.eq.u32 %p1, %r0, 0;
      @%p1 bra skip;
      add.u32 %r9, %r0, 1;
    skip:
      add.u32 %r9, %r0, 2;)"),
                                                            /*threads=*/64));
  EXPECT_THAT(result.instructions_by_block, testing::ElementsAre(2 * (7 + 4)));
}

TEST(InstructionsTest, WhatIsUnknownIsAnErrorEvenIfItNeverRuns) {
  for (const std::string_view code :
       {"brev.b32 %r9, %r0;", "add.sat.s32 %r9, %r0, 1;",
        "add.ftz.u32 %r9, %r0, 1;", "add.u32 %r9, %r0;",
        "add.u32 %r9, %r0, 1, 2;", "add.u32 %r9, %r0, %clock;",
        "add.u32 %r10, %r0, 1;", "add.u64 %r9, %r0, 1;", "mov.u32 5, %r0;",
        "ld.volatile.global.u32 %r9, [%rd0];", "bar.sync 1;",
        "cvt.rz.f32.s32 %f1, %r0;", "call.uni missing;"}) {
    EXPECT_THAT(RunPtx(ModuleWith(absl::StrCat("ret;", code))),
                FailsWith(StatusCode::kUnimplemented,
                          std::string(code.substr(0, code.find(' ')))));
  }
  EXPECT_THAT(RunPtx(ModuleWith("", ".tex .u32 x;")),
              FailsWith(StatusCode::kUnimplemented, "line 4"));
}

TEST(InstructionsTest, DamagedTextLoadsOrIsRefused) {
  const std::string sound = ModuleWith(
      R"(again: { .param .b32 in; call.uni f, (in); } @!%p1 bra again;
         ld.global.v2.u32 {%r4, %r5}, [%rd0+-8]; // A comment
         shfl.sync.up.b32 %r9|%p1, %r0, 1, 0, -1;)",
      R"(.global .align 4 .b8 table[2] = {1, 2}; .file 1 "a.cu"
         .func f(.param .b32 x) { .loc 1 2 3
           ret; })");
  std::mt19937 random(1);
  int loaded = 0;
  constexpr int kTrials = 3000;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::string text = sound;
    const std::string piece =
        sound.substr(random() % sound.size(), random() % 4);
    text.replace(random() % text.size(), random() % 8 == 0 ? 999 : random() % 4,
                 piece);
    const absl::StatusOr<Module> module = ParseModule(text);
    loaded += module.ok() && LoadKernel(*module, "test", {}).ok();
  }
  EXPECT_GT(loaded, 0);
  EXPECT_LT(loaded, kTrials / 2);
}

}  // namespace
}  // namespace tenon::kernels::cuda::emulator
