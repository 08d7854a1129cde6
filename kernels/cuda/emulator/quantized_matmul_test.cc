// The conformance cases show that a quantized matmul is right, whichever way it
// takes. These show which way that is, and what rounding to FP8 does.

#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "common/testing/status_testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kernels/api/ops.h"
#include "kernels/cuda/cuda_backend.h"
#include "kernels/cuda/emulator/runtime/card.h"
#include "kernels/testing/op_rig.h"

namespace tenon::kernels::cuda::emulator {
namespace {

using ::testing::ElementsAre;

constexpr Encoding kBlockFp8 = {ValueCode::kE4M3, 128, ScaleCode::kF32};
constexpr char kWeightOnly[] = "MultiplyWeightOnly";
constexpr char kLibrary[] = "cublasLtMatmul";

struct Scenario {
  Encoding encoding;
  int m;
  int n = 32;
  int k = 256;
  DType dtype = DType::kBF16;
  int64_t workspace_bytes = 1 << 20;
  bool deterministic = false;
  bool gates = false;
  // Added to an element of the second row.
  float addend = 0;
};

struct Outcome {
  // Without their template arguments.
  std::vector<std::string> kernels;
  std::vector<float> result;
};

// Runs three decode steps, of which the last replays a graph.
Outcome Multiply(const Scenario& scenario) {
  const auto [m, n, k] = std::tuple(scenario.m, scenario.n, scenario.k);
  Tuning tuning = kTuned;
  tuning.weight_only_max_rows = 128;
  tuning.fp8_weight_only_max_rows = 32;
  const auto backend =
      CreateCudaBackend(scenario.deterministic, tuning).value();
  OpRig rig(*backend, scenario.dtype);
  rig.LimitWorkspace(scenario.workspace_bytes);
  std::vector<float> input = rig.Normal(int64_t{m + 1} * k);
  input[k + 5] += scenario.addend;
  const Rows rows = {Rows::Source::kTokens, m};
  const Matrix a = {rig.Upload(input, scenario.dtype), scenario.dtype, k, k};
  const Matrix d =
      rig.Output(m, n, scenario.gates ? scenario.dtype : DType::kF32);
  std::vector<Op> ops = {
      MatMulOp{.m = rows,
               .n = n,
               .k = k,
               .a = MatMulOp::Operand::Of(a),
               .b = MatMulOp::Operand::Of(rig.Weight(n, k, scenario.encoding)),
               .d = MatMulOp::Operand::Of(d)}};
  if (scenario.gates) {
    ops.emplace_back(ElementwiseOp{
        .rows = rows,
        .input = {d.data, d.dtype, n / 2, n},
        .combine = ElementwiseOp::Combine::kTimes,
        .operand = {static_cast<uint16_t*>(d.data) + n / 2, d.dtype, n / 2, n},
        .output = rig.Output(m, n / 2, d.dtype)});
  }
  std::vector<std::unique_ptr<Kernel>> kernels;
  kernels.push_back(rig.PrepareAll(ops));
  TENON_EXPECT_OK(rig.status());
  if (kernels.front() == nullptr) return {};
  const std::unique_ptr<Kernel> chain = backend->Chain(std::move(kernels));

  Outcome outcome;
  for (int step = 0; step < 3; ++step) {
    outcome.kernels.clear();
    Card::Locked()->observer = [&](const LaunchRecord& launch) {
      EXPECT_EQ(launch.is_from_graph, step > 0);
      outcome.kernels.push_back(launch.name.substr(0, launch.name.find('<')));
    };
    TENON_EXPECT_OK(
        chain->Launch({.num_tokens = m, .num_chunks = m, .num_outputs = m}));
    rig.Wait();
    Card::Locked()->observer = nullptr;
  }
  outcome.result = rig.Outputs().front();
  TENON_EXPECT_OK(rig.status());
  return outcome;
}

std::vector<std::string> KernelsOf(const Scenario& scenario) {
  return Multiply(scenario).kernels;
}

TEST(QuantizedMatMulTest, FewRowsTakeOneLaunchEvenWithAGate) {
  EXPECT_THAT(KernelsOf({kQ4_K, 128}), ElementsAre(kWeightOnly));
  EXPECT_THAT(KernelsOf({kFp8, 32}), ElementsAre(kWeightOnly));
  EXPECT_THAT(KernelsOf({.encoding = kInt4, .m = 16, .gates = true}),
              ElementsAre(kWeightOnly));
}

TEST(QuantizedMatMulTest, ManyRowsTakeAsManySlabsAsTheWorkspaceNeeds) {
  EXPECT_THAT(KernelsOf({kQ4_K, 129}), ElementsAre("DecodeSlab", kLibrary));
  EXPECT_THAT(
      KernelsOf({.encoding = kQ4_K, .m = 129, .workspace_bytes = 16384}),
      ElementsAre("DecodeSlab", kLibrary, "DecodeSlab", kLibrary));
  EXPECT_THAT(KernelsOf({.encoding = kQ4_K, .m = 1, .dtype = DType::kF32}),
              ElementsAre("DecodeSlabPlainly", kLibrary));
}

TEST(QuantizedMatMulTest, Fp8GoesToTheLibraryWhereThatTakesIt) {
  EXPECT_THAT(KernelsOf({kFp8, 41}), ElementsAre("RoundRowsToFp8", kLibrary));
  EXPECT_THAT(
      KernelsOf({.encoding = kFp8, .m = 100, .workspace_bytes = 16384}),
      ElementsAre("RoundRowsToFp8", kLibrary, "RoundRowsToFp8", kLibrary));
  // Block scales take rows in fours.
  EXPECT_THAT(KernelsOf({kBlockFp8, 41}),
              ElementsAre("TransposeScales", "RoundBlocksToFp8", kLibrary,
                          kWeightOnly));
  // The rows of this result are not aligned.
  EXPECT_THAT(KernelsOf({kFp8, 129, 21}), ElementsAre("DecodeSlab", kLibrary));
}

TEST(QuantizedMatMulTest, DeterministicKeepsToOneKernel) {
  for (const Encoding& encoding : {kInt4, kFp8}) {
    EXPECT_THAT(
        KernelsOf({.encoding = encoding, .m = 129, .deterministic = true}),
        ElementsAre(kWeightOnly));
  }
}

// With three bits of mantissa, rounding to nearest leaves an error of
// 2^-6 / 12 of the square of a number's power of two. That square is 0.54 of
// the number's own on average, so the share is 7e-4. Truncation gives 4 times
// as much.
TEST(QuantizedMatMulTest, RoundingToFp8CostsWhatItsMantissaExplains) {
  for (const Encoding& encoding : {kFp8, kBlockFp8}) {
    Scenario scenario = {encoding, 64};
    const std::vector<float> rounded = Multiply(scenario).result;
    scenario.deterministic = true;
    const std::vector<float> unrounded = Multiply(scenario).result;
    double error = 0;
    double size = 0;
    for (size_t i = 0; i < unrounded.size(); ++i) {
      error += std::pow(rounded.at(i) - unrounded[i], 2);
      size += std::pow(unrounded[i], 2);
    }
    EXPECT_NEAR(error / size, 7e-4, 2e-4) << NameOf(encoding);
  }
}

TEST(QuantizedMatMulTest, RoundingToFp8HidesNoNaNOrInfinity) {
  using Limits = std::numeric_limits<float>;
  for (const Encoding& encoding : {kFp8, kBlockFp8}) {
    for (const float addend : {Limits::quiet_NaN(), Limits::infinity()}) {
      const Scenario scenario = {
          .encoding = encoding, .m = 36, .addend = addend};
      const std::vector<float> result = Multiply(scenario).result;
      for (int i = 0; i < scenario.m * scenario.n; ++i)
        ASSERT_EQ(std::isfinite(result.at(i)), i / scenario.n != 1) << i;
    }
  }
}

}  // namespace
}  // namespace tenon::kernels::cuda::emulator
