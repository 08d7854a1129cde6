// Each rule of CUDA's memory model that the emulator checks, broken and kept.

#include <ostream>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/testing/status_testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kernels/cuda/emulator/testing/ptx_runner.h"

namespace tenon::kernels::cuda::emulator {
namespace {

struct Rule {
  const char* name;
  // It has a "?", for the two below.
  const char* code;
  const char* wrong;
  const char* right;
  const char* fault;
  int threads = 1;
  int blocks = 1;
};

void PrintTo(const Rule& rule, std::ostream* out) { *out << rule.name; }

// Each block writes a word and counts itself in. The last reads both.
constexpr char kHandOver[] = R"(
    mad.wide.u32 %rd2, %r1, 4, %rd0;
    st.global.u32 [%rd2+4], 7;
    bar.sync 0;
    ?
    setp.eq.u32 %p1, %r8, 1;
    @%p1 ld.global.u32 %r9, [%rd0+4];
    @%p1 ld.global.u32 %r9, [%rd0+8];)";
constexpr char kArrive[] =
    "atom.acq_rel.gpu.global.inc.u32 %r8, [%rd0], 1; bar.sync 0;";

constexpr char kReadNeighbour[] = R"(
    st.shared.u32 [%r3], %r0; ?
    xor.b32 %r4, %r0, %r5; mad.lo.u32 %r4, %r4, 4, %r2;
    ld.shared.u32 %r9, [%r4];)";

// In these, %p0 to %p2 are set in warps 0 to 2, and %p3 in thread 0. An
// mbarrier at [%r2+512] takes 32 arrivals in each phase.
#define WARPS                                                              \
  "shr.u32 %r4, %r0, 5; setp.eq.u32 %p0, %r4, 0; setp.eq.u32 %p1, %r4, 1;" \
  "setp.eq.u32 %p2, %r4, 2; setp.eq.u32 %p3, %r0, 0;"
#define INIT "@%p3 mbarrier.init.shared::cta.b64 [%r2+512], 32;"
#define ARRIVE "mbarrier.arrive.shared::cta.b64 _, [%r2+512];"
#define WAIT "mbarrier.try_wait.parity.shared::cta.b64 %p9, [%r2+512], "
// It reads the first 256 bytes of shared memory.
#define WGMMA                                                               \
  "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%f1, %f2, %f3, %f4}," \
  "{%r0, %r0, %r0, %r0}, 0x80000, %p0, 1, 1, 0;"                            \
  "wgmma.commit_group.sync.aligned;"

constexpr Rule kRules[] = {
    {"GlobalBounds", "ld.global.u32 %r9, [%rd0+?];", "1024", "1020",
     "outside device memory"},
    {"BelowAnAllocation", "st.global.u8 [%rd0+?], 1;", "-1", "0",
     "outside device memory"},
    {"SharedBounds", "st.shared.u32 [%r2+?], 1;", "1024", "1020",
     "outside shared memory"},
    {"GenericSharedBounds",
     "cvt.u64.u32 %rd2, %r2; cvta.shared.u64 %rd2, %rd2; st.u32 [%rd2+?], 1;",
     "1024", "1020", "outside shared memory"},
    {"LocalBounds", ".local .align 4 .b8 own[16]; st.local.u32 [own+?], 1;",
     "16", "12", "outside local memory"},
    {"Alignment", "ld.global.v2.u32 {%r8, %r9}, [%rd0+?];", "4", "8",
     "misaligned"},
    {"UnwrittenShared", "st.shared.u? [%r2], 1; ld.shared.u16 %r9, [%r2];", "8",
     "16", "never wrote"},
    {"SharedOfTheBlockBefore",
     "atom.global.add.u32 %r8, [%rd0], 1;"
     "setp.le.u32 %p1, %r8, ?; @%p1 st.shared.u32 [%r2], 1;"
     "ld.shared.u32 %r9, [%r2];",
     "0", "1", "never wrote", 1, 2},
    {"WithinAWarp", kReadNeighbour, "mov.u32 %r5, 1;",
     "mov.u32 %r5, 1; bar.warp.sync -1;", "read-after-write", 32},
    {"AShuffleIsNoBarrier", kReadNeighbour,
     "mov.u32 %r5, 1; shfl.sync.idx.b32 %r8|%p1, %r0, 0, 31, -1;",
     "mov.u32 %r5, 1; bar.sync 0;", "read-after-write", 32},
    {"BetweenWarps", "st.global.u32 [%rd1], 1; ? ld.global.u32 %r9, [%rd0];",
     "bar.warp.sync -1;", "bar.sync 0;", "read-after-write", 64},
    {"WriteAfterReads", "ld.global.u32 %r9, [%rd0]; ? st.global.u32 [%rd1], 1;",
     "", "bar.warp.sync -1;", "write-after-read", 2},
    {"BetweenBlocks", "st.global.u32 [%rd0], ?;", "%r1", "5",
     "write-after-write", 1, 2},
    {"BytesOfOneWord",
     "cvt.u64.u32 %rd2, %r0; add.u64 %rd2, %rd2, %rd0; shr.u32 %r4, %r0, 1;"
     "mad.wide.u32 %rd3, %r4, 1, %rd0; st.global.u8 [?], %r0;",
     "%rd3", "%rd2", "write-after-write", 4},
    {"AtomicsAndPlainWrites", "atom.global.add.u32 %r9, [%rd0], 1; ?",
     "st.global.u32 [%rd0], 9;", "", "write-after-write", 1, 2},
    {"RelaxedHandOver", kHandOver,
     "atom.global.inc.u32 %r8, [%rd0], 1; bar.sync 0;", kArrive,
     "read-after-write", 1, 2},
    {"HandOverWithoutABarrier", kHandOver,
     "atom.acq_rel.gpu.global.inc.u32 %r8, [%rd0], 1;", kArrive,
     "read-after-write", 1, 2},
    {"NonCoherentLoad", "st.global.u32 [%rd0], 1; ld.global?.u32 %r9, [%rd0];",
     ".nc", "", "non-coherent"},
    {"CopyInFlight",
     "cp.async.cg.shared.global [%r2], [%rd0], 16, 16; cp.async.commit_group;"
     "cp.async.wait_group ?; ld.shared.u32 %r9, [%r2];",
     "1", "0", "not waited for"},
    {"UncommittedCopy",
     "cp.async.cg.shared.global [%r2], [%rd0], 16, 16; ?"
     "cp.async.wait_group 0; ld.shared.u32 %r9, [%r2];",
     "", "cp.async.commit_group;", "not waited for"},
    {"DivergentBarrier",
     "setp.lt.u32 %p1, %r0, ?; @%p1 bra other; bar.sync 0; ret;"
     "other: bar.sync 0;",
     "1", "0", "deadlock", 2},
    {"DifferentBarriers",
     "setp.lt.u32 %p1, %r0, ?; @%p1 bra other; bar.sync 0; ret;"
     "other: bar.sync 0;",
     "32", "64", "different barriers", 64},
    {"ShuffleFromAnEndedLane", "shfl.sync.idx.b32 %r9|%p1, %r0, ?, 31, -1;",
     "2", "1", "has ended", 2},
    {"ANamedBarrierOrdersOnlyItsWarps",
     WARPS "@%p0 st.shared.u32 [%r3], 1; @%p0 bar.arrive 1, 64;"
           "@? bar.sync 1, 64; @%p1 ld.shared.u32 %r9, [%r2];",
     "%p2", "%p1", "read-after-write", 96},
    {"ArrivingIsNotWaiting",
     WARPS
     "@%p0 st.shared.u32 [%r3], 1; bar.? 1, 64; ld.shared.u32 %r9, [%r2];",
     "arrive", "sync", "read-after-write", 64},
    {"OrderPassesThroughAThirdWarp",
     WARPS "@%p0 st.shared.u32 [%r3], 1; @%p0 bar.arrive 1, 64;"
           "@%p1 bar.? 1, 64; @!%p0 bar.sync 2, 64;"
           "@%p2 ld.shared.u32 %r9, [%r2];",
     "arrive", "sync", "read-after-write", 96},
    {"EveryReaderMustBeWaitedFor",
     WARPS "st.shared.u32 [%r3], 1; bar.sync 0; @!%p2 ld.shared.u32 %r9, [%r2];"
           "? @%p2 st.shared.u32 [%r2], 2;",
     "@!%p1 bar.sync 1, 64;", "bar.sync 1, 96;", "write-after-read", 96},
    {"ANamedBarrierThatNeverFills", "bar.sync 1, ?;", "96", "64", "deadlock",
     64},
    {"ArrivingTwice", WARPS "bar.arrive 1, 64; @%p0 bar.arrive ?, 64;", "1",
     "2", "arrives twice", 64},
    {"NamedBarrierSizes", WARPS "@%p0 bar.arrive 1, 64; @%p1 bar.arrive 1, ?;",
     "96", "64", "different sizes", 64},
    {"UninitializedMBarrier", WARPS "? bar.sync 0;" ARRIVE, "", INIT,
     "not initialized", 32},
    {"InitializingNeedsABarrier", WARPS INIT "? @%p1 " ARRIVE, "",
     "bar.sync 0;", "write-after-write", 64},
    {"AWaitForThePhaseBefore",
     WARPS INIT "st.shared.u32 [%r3], 1; bar.sync 0;"
                "@%p1 st.shared.u32 [%r3], 2; @%p1 " ARRIVE "@%p0 " WAIT
                "?; @%p0 ld.shared.u32 %r9, [%r2+128];",
     "1", "0", "write-after-read", 64},
    {"TooFewArrivals", WARPS INIT "bar.sync 0; @? " ARRIVE WAIT "0;", "%p3",
     "%p0", "deadlock", 64},
    {"ABlockBarrierWaitsForNoCopy",
     WARPS INIT
     "bar.sync 0; @%p3 cp.async.cg.shared.global [%r2], [%rd0], 16, 16;"
     "cp.async.mbarrier.arrive.shared::cta.b64 [%r2+512];" ARRIVE
     "? ld.shared.u32 %r9, [%r2];",
     "bar.sync 0;", WAIT "0;", "not waited for", 32},
    {"EachWarpWaitsForACopy",
     WARPS INIT
     "bar.sync 0; @%p3 cp.async.cg.shared.global [%r2], [%rd0], 16, 16;"
     "@%p0 cp.async.mbarrier.arrive.shared::cta.b64 [%r2+512];"
     "@%p0 " ARRIVE "? " WAIT "0; ld.shared.u32 %r9, [%r2];",
     "@%p0", "", "read-after-write", 64},
    {"WgmmaReadsFromItsStart",
     "st.shared.u32 [%r3], 1; ?" WGMMA
     "bar.sync 0; wgmma.wait_group.sync.aligned 0;",
     "", "bar.sync 0;", "read-after-write", 128},
    {"WgmmaReadsUntilItsWait",
     "st.shared.u32 [%r3], 1; bar.sync 0;" WGMMA
     "wgmma.wait_group.sync.aligned ?; bar.sync 0; st.shared.u32 [%r3], 2;"
     "wgmma.wait_group.sync.aligned 0;",
     "1", "0", "read-after-write", 128},
};

class ChecksTest : public testing::TestWithParam<Rule> {};

TEST_P(ChecksTest, FaultsOnlyWhenTheRuleIsBroken) {
  const Rule& rule = GetParam();
  const auto run = [&](std::string_view choice) {
    return RunPtx(ModuleWith(absl::StrReplaceAll(rule.code, {{"?", choice}})),
                  rule.threads, rule.blocks);
  };
  EXPECT_THAT(run(rule.wrong),
              FailsWith(absl::StatusCode::kInternal, rule.fault));
  TENON_EXPECT_OK(run(rule.right));
}

INSTANTIATE_TEST_SUITE_P(All, ChecksTest, testing::ValuesIn(kRules),
                         [](const auto& info) { return info.param.name; });

TEST(FaultTest, NamesTheInstructionItsSourceAndTheThread) {
  const std::string text = ModuleWith(
      "mad.wide.u32 %rd2, %r1, 1000, %rd1;\n.loc 1 57 3\n"
      "ld.global.u32 %r9, [%rd2];",
      ".file 1 \"/src/norm.cu\"");
  EXPECT_THAT(RunPtx(text, /*threads=*/32, /*blocks=*/2),
              FailsWith(absl::StatusCode::kInternal,
                        "in test at ld.global.u32 (norm.cu:57), by thread 6 of "
                        "block (1, 0, 0)"));
}

}  // namespace
}  // namespace tenon::kernels::cuda::emulator
