// The values of the TMA's copies and of wgmma, worked out from NVIDIA's
// "Parallel Thread Execution ISA" and from the comments in cuda.h.

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <bit>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/testing/status_testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kernels/cuda/emulator/runtime/card.h"
#include "kernels/cuda/emulator/testing/ptx_runner.h"

namespace tenon::kernels::cuda::emulator {
namespace {

using ::absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// A matrix of 16-bit elements with 8 rows.
struct Tensor {
  cuuint64_t columns = 16;
  cuuint64_t stride = 32;
  cuuint32_t box_columns = 16;
  cuuint32_t box_rows = 8;
  CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;

  CUresult Encode(void* map, void* data) const {
    void* function = nullptr;
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000,
                                     cudaEnableDefault, nullptr);
    const cuuint64_t sizes[] = {columns, 8};
    const cuuint32_t box[] = {box_columns, box_rows};
    const cuuint32_t steps[] = {1, 1};
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(function)(
        static_cast<CUtensorMap*>(map), CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2,
        data, sizes, &stride, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
        swizzle, CU_TENSOR_MAP_L2_PROMOTION_NONE,
        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  }
};

// Copies a box of a tensor whose words count from 1, and returns the first word
// of each 16 bytes that arrive.
absl::StatusOr<std::vector<uint32_t>> CopyBox(const Tensor& tensor,
                                              const std::string& corner,
                                              int expected_bytes = 256) {
  const std::string code = absl::StrReplaceAll(
      R"(setp.eq.u32 %p1, %r0, 0;
      @%p1 mbarrier.init.shared::cta.b64 [%r2+512], 1;
      bar.sync 0;
      @%p1 mbarrier.arrive.expect_tx.shared::cta.b64 _, [%r2+512], BYTES;
      @%p1 cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes
          [%r2], [%rd0+128, {CORNER}], [%r2+512];
      mbarrier.try_wait.parity.shared::cta.b64 %p2, [%r2+512], 0;
      mad.lo.u32 %r4, %r0, 16, %r2;
      ld.shared.u32 %r9, [%r4];
      st.global.u32 [%rd1], %r9;)",
      {{"BYTES", absl::StrCat(expected_bytes)}, {"CORNER", corner}});
  TENON_ASSIGN_OR_RETURN(
      PtxResult result,
      RunPtx(ModuleWith(code), /*threads=*/16, /*blocks=*/1,
             [&](uint32_t* words) {
               std::iota(words + 64, words + 128, 1);
               EXPECT_EQ(tensor.Encode(words + 32, words + 64), CUDA_SUCCESS);
             }));
  result.words.resize(16);
  return result.words;
}

TEST(TmaTest, FillsWhatLiesOutsideTheTensorWithZeros) {
  EXPECT_THAT(CopyBox({}, "8, 5").value(),
              ElementsAre(45, 0, 53, 0, 61, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0));
  EXPECT_THAT(CopyBox({}, "-8, -6").value(),
              ElementsAre(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 9));
}

TEST(TmaTest, ASwizzleOf32SwapsThePiecesInEveryOther128Bytes) {
  EXPECT_THAT(
      CopyBox({.swizzle = CU_TENSOR_MAP_SWIZZLE_32B}, "0, 0").value(),
      ElementsAre(1, 5, 9, 13, 17, 21, 25, 29, 37, 33, 45, 41, 53, 49, 61, 57));
}

TEST(TmaTest, TheBarrierMustExpectTheBytesOfTheBox) {
  for (const int bytes : {240, 272}) {
    EXPECT_THAT(CopyBox({}, "0, 0", bytes),
                FailsWith(StatusCode::kInternal, "deadlock"));
  }
}

TEST(TmaTest, ABoxStartsAtAMultipleOf16Bytes) {
  EXPECT_THAT(CopyBox({}, "4, 0"),
              FailsWith(StatusCode::kInternal, "misaligned TMA copy"));
}

TEST(TmaTest, AMapPastTheDriversLimitsIsAFault) {
  CUtensorMap map;
  alignas(16) char data[32];
  const auto fault = [&](const Tensor& tensor, int offset = 0) {
    EXPECT_EQ(tensor.Encode(&map, data + offset), CUDA_ERROR_INVALID_VALUE);
    return Card::Locked()->TakeFault();
  };
  EXPECT_THAT(fault({}, /*offset=*/8), HasSubstr("an address"));
  EXPECT_THAT(fault({.columns = 0}), HasSubstr("a size"));
  EXPECT_THAT(fault({.stride = 40}), HasSubstr("a stride"));
  EXPECT_THAT(fault({.box_columns = 4}), HasSubstr("no multiple of 16"));
  EXPECT_THAT(fault({.box_rows = 257}), HasSubstr("a box out of range"));
  EXPECT_THAT(fault({.box_columns = 32, .swizzle = CU_TENSOR_MAP_SWIZZLE_32B}),
              HasSubstr("the swizzle"));
}

// Multiplies twos by ones, into accumulators that hold 1. Returns one of them.
float Multiply(const std::string& adds, const std::string& wait) {
  const std::string code = absl::StrCat(
      R"(st.shared.u32 [%r3], 0x3C003C00; bar.sync 0;
      mov.u32 %r4, 0x40004000; mov.f32 %f1, 0f3F800000; setp.eq.u32 %p1, 1, )",
      adds, R"(; wgmma.fence.sync.aligned;
      wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%f1, %f2, %f3, %f4},
          {%r4, %r4, %r4, %r4}, 0x80000, %p1, 1, 1, 0;)",
      wait, "st.global.f32 [%rd1], %f1;");
  return std::bit_cast<float>(RunPtx(ModuleWith(code), 128).value().words[77]);
}

TEST(WgmmaTest, ItsResultArrivesOnlyWhenItsGroupHasBeenWaitedFor) {
  const std::string commit = "wgmma.commit_group.sync.aligned;";
  const std::string wait = "wgmma.wait_group.sync.aligned ";
  EXPECT_EQ(Multiply("1", commit + wait + "0;"), 33);
  EXPECT_EQ(Multiply("0", commit + wait + "0;"), 32);
  EXPECT_EQ(Multiply("1", commit + commit + wait + "1;"), 33);
  EXPECT_EQ(Multiply("1", commit + wait + "1;"), 1);
  EXPECT_EQ(Multiply("1", wait + "0;"), 1);
}

}  // namespace
}  // namespace tenon::kernels::cuda::emulator
