// Runs the one table of cases on every back end, against the reference. The
// reference's own row shows only that it fills its outputs and writes nowhere
// else; its values answer to transformers, in //tests:architectures_test.

#include "kernels/testing/conformance.h"

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <ostream>
#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/match.h"
#include "common/testing/status_testing.h"
#include "gtest/gtest.h"
#include "hwy/targets.h"
#include "kernels/backends.h"
#include "kernels/testing/attention_cases.h"
#include "kernels/testing/conformance_cases.h"
#include "kernels/testing/large_tensor_cases.h"
#include "kernels/testing/op_rig.h"
#include "kernels/testing/quantized_cases.h"
#include "kernels/testing/sampling_cases.h"

namespace tenon::kernels {

void PrintTo(const OpCase& op_case, std::ostream* out) { *out << op_case.name; }

namespace {

struct Variant {
  std::string name;
  std::string device;
  DType dtype = DType::kF32;
  int64_t instruction_set = 0;
  bool deterministic = false;
};

void PrintTo(const Variant& variant, std::ostream* out) {
  *out << variant.name;
}

const Variant kVariants[] = {
    {"reference", "reference", DType::kBF16},
    {"cpu_sse2", "cpu", DType::kF32, HWY_SSE2},
    {"cpu_avx2", "cpu", DType::kF32, HWY_AVX2},
    {"cpu_avx512", "cpu", DType::kF32, HWY_AVX3},
    {"cuda_f32", "cuda", DType::kF32},
    {"cuda_f16", "cuda", DType::kF16},
    {"cuda_bf16", "cuda", DType::kBF16},
    {"cuda_f16_deterministic", "cuda", DType::kF16, 0, true},
    {"cuda_bf16_deterministic", "cuda", DType::kBF16, 0, true},
};

// Each of these would take the emulator several seconds. It runs the long
// contexts and the many tiles in one type, with and without --deterministic.
bool IsTooLargeToEmulate(const Variant& variant, const OpCase& op_case) {
  return op_case.name == "ManyContexts" ||
         ((absl::StrContains(op_case.name, "32k") ||
           op_case.name.starts_with("ManyTiles")) &&
          variant.dtype != DType::kBF16);
}

class ConformanceTest
    : public testing::TestWithParam<std::tuple<Variant, OpCase>> {
 protected:
  ~ConformanceTest() override { hwy::SetSupportedTargetsForTest(0); }
};

TEST_P(ConformanceTest, MatchesTheReference) {
  const auto& [variant, op_case] = GetParam();
  if (variant.instruction_set != 0) {
    if ((hwy::SupportedTargets() & variant.instruction_set) == 0) {
      GTEST_SKIP() << "This processor lacks "
                   << hwy::TargetName(variant.instruction_set);
    }
    hwy::SetSupportedTargetsForTest(variant.instruction_set);
  }
  const auto backend = CreateBackend({.device = variant.device,
                                      .threads = 3,
                                      .deterministic = variant.deterministic});
  if (absl::IsUnavailable(backend.status()) &&
      std::getenv("TENON_TEST_WITHOUT_CUDA") != nullptr)
    GTEST_SKIP() << backend.status().message();
  TENON_ASSERT_OK(backend);
  if (IsEmulated(**backend) && IsTooLargeToEmulate(variant, op_case))
    GTEST_SKIP() << "This case is too large to emulate, and needs a card.";
  TENON_EXPECT_OK(CheckConformance(**backend, variant.dtype, op_case));
}

std::vector<OpCase> AllCases() {
  std::vector<OpCase> cases = ConformanceCases();
  for (const OpCase& op_case : QuantizedCases()) cases.push_back(op_case);
  for (const OpCase& op_case : SamplingCases()) cases.push_back(op_case);
  return cases;
}

std::vector<OpCase> LargeCases() {
  std::vector<OpCase> cases = LargeAttentionCases();
  for (const OpCase& op_case : LargeTensorCases()) cases.push_back(op_case);
  return cases;
}

// They are slow and need 16 GiB of address space, so the CPU runs them only on
// request.
std::vector<Variant> LargeVariants() {
  std::vector<Variant> variants;
  for (const Variant& variant : kVariants) {
    if (variant.device == "cuda") variants.push_back(variant);
  }
  if (std::getenv("TENON_LARGE_CASES") != nullptr)
    variants.push_back({"cpu_best", "cpu"});
  return variants;
}

std::string NameOfCase(
    const testing::TestParamInfo<ConformanceTest::ParamType>& info) {
  return std::get<0>(info.param).name + "_" + std::get<1>(info.param).name;
}

INSTANTIATE_TEST_SUITE_P(All, ConformanceTest,
                         testing::Combine(testing::ValuesIn(kVariants),
                                          testing::ValuesIn(AllCases())),
                         NameOfCase);
INSTANTIATE_TEST_SUITE_P(Large, ConformanceTest,
                         testing::Combine(testing::ValuesIn(LargeVariants()),
                                          testing::ValuesIn(LargeCases())),
                         NameOfCase);

}  // namespace
}  // namespace tenon::kernels
