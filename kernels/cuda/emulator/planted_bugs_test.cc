// Plants classic bugs in the kernels that we ship, and requires the conformance
// cases to catch each on the emulator. A bug in device code is an edit of its
// PTX as it loads. One in host code is a wrapper that the linker puts around a
// call of the runtime. Each case has a process of its own, since a fault lasts.

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "common/testing/status_testing.h"
#include "gtest/gtest.h"
#include "kernels/api/ops.h"
#include "kernels/cuda/cuda_backend.h"
#include "kernels/cuda/emulator/runtime/card.h"
#include "kernels/testing/conformance.h"
#include "kernels/testing/conformance_cases.h"

namespace tenon::kernels::cuda::emulator {
namespace {

bool skips_opt_in = false;
bool misaligns_wide_input = false;

void EditPtx(const std::function<void(std::string&)>& edit) {
  Card::Locked()->modules.set_edit(edit);
}

// Calls edit(ptx, place) for each place where `text` stands.
void EditEach(std::string_view text,
              const std::function<void(std::string&, size_t)>& edit) {
  EditPtx([=](std::string& ptx) {
    for (size_t place = ptx.find(text); place != std::string::npos;
         place = ptx.find(text, place + 1)) {
      edit(ptx, place);
    }
  });
}

void Replace(std::string_view from, std::string_view to) {
  EditPtx([=](std::string& ptx) { absl::StrReplaceAll({{from, to}}, &ptx); });
}

void EraseStatement(std::string& ptx, size_t place) {
  ptx.erase(place, ptx.find(';', place) + 1 - place);
}

struct Bug {
  const char* name;
  const char* op_case;
  std::function<void()> plant;
  // A part of the message.
  const char* symptom;
};

void PrintTo(const Bug& bug, std::ostream* out) { *out << bug.name; }

const Bug kBugs[] = {
    {"NoWarpBarrierBeforeABufferIsReused", "AttentionLongDecode",
     [] {
       EditEach("bar.warp.sync", [](std::string& ptx, size_t place) {
         const size_t mma = ptx.rfind("mma.sync", place);
         if (mma != std::string::npos && mma > ptx.rfind("wait_group", place))
           EraseStatement(ptx, place);
       });
     },
     "write-after-read race, in Decode"},
    {"ALaxWaitForCopies", "AttentionLongDecode",
     [] { Replace("wait_group 1", "wait_group 2"); },
     "copy that was not waited for, in Decode"},
    {"NoSecondBarrierInABlockReduction", "LayerNorm",
     [] {
       EditEach("bar.sync", [count = 0, kernel = size_t{0}](
                                std::string& ptx, size_t place) mutable {
         const size_t entry = ptx.rfind(".entry", place);
         if (std::exchange(kernel, entry) != entry) count = 0;
         if (++count % 2 == 0) EraseStatement(ptx, place);
       });
     },
     "race, in Normalize"},
    {"NoOptInToLargeSharedMemory", "AttentionPrefillWideHeads",
     [] { skips_opt_in = true; }, "shared memory that it has opted in to"},
    {"AWidePathWithoutItsAlignmentCheck", "Add",
     [] { misaligns_wide_input = true; },
     "misaligned address, in ActivateAndCombine"},
    {"SwappedHalvesInAConversion", "AttentionWindow",
     [] {
       // cvt result, upper, lower;
       EditEach("cvt.rn.bf16x2", [](std::string& ptx, size_t place) {
         const auto at = [&](char mark, size_t from) {
           return ptx.begin() + static_cast<ptrdiff_t>(ptx.find(mark, from));
         };
         std::rotate(at(',', place), at(',', ptx.find(',', place) + 1),
                     at(';', place));
       });
     },
     "is too far from the reference"},
    {"NoTransposeInLdmatrix", "AttentionWindow",
     [] { Replace(".trans.", "."); }, "is too far from the reference"},
    {"ALaxWaitForWgmma", "AttentionLongChunksHead64",
     [] { Replace("wait_group.sync.aligned 1", "wait_group.sync.aligned 2"); },
     "is too far from the reference"},
    {"PagesThatTheirBarrierDoesNotWaitFor", "AttentionLongChunksHead64",
     [] { EditEach("cp.async.mbarrier.arrive", EraseStatement); },
     "copy that was not waited for, in flashinfer::Prefill"},
    {"AWarpgroupThatNeverGivesUpItsTurn", "AttentionLongChunksHead64",
     [] { EditEach("bar.arrive", EraseStatement); },
     "deadlock.*in flashinfer::Prefill"},
};

// After a fault the rig may throw, which ends the process too.
[[noreturn]] void RunCaseAndExit(std::string_view name) noexcept {
  const std::vector<OpCase> cases = ConformanceCases();
  Tuning tuning = kTuned;
  tuning.hopper_min_tokens = 100;
  const auto backend =
      CreateCudaBackend(/*deterministic=*/false, tuning).value();
  const absl::Status status = CheckConformance(
      *backend, DType::kBF16, *std::ranges::find(cases, name, &OpCase::name));
  std::cerr << status << '\n';
  std::_Exit(status.ok() ? EXIT_SUCCESS : EXIT_FAILURE);
}

class PlantedBugDeathTest : public testing::TestWithParam<Bug> {};

TEST_P(PlantedBugDeathTest, IsCaughtByACaseThatPassesWithoutIt) {
  const Bug& bug = GetParam();
  EXPECT_EXIT(RunCaseAndExit(bug.op_case), testing::ExitedWithCode(0), "OK");
  EXPECT_DEATH((bug.plant(), RunCaseAndExit(bug.op_case)), bug.symptom);
}

INSTANTIATE_TEST_SUITE_P(All, PlantedBugDeathTest, testing::ValuesIn(kBugs),
                         [](const auto& info) { return info.param.name; });

// GoogleTest runs it after the death tests, whose modules must not be loaded.
TEST(ShippedKernelsTest, HoldNoInstructionThatTheEmulatorDoesNotKnow) {
  const Card::Locked card;
  const std::vector<const void*> functions = card->modules.HostFunctions();
  EXPECT_GT(functions.size(), 100);
  for (const void* function : functions)
    TENON_EXPECT_OK(card->modules.Load(function));
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

decltype(cudaFuncSetAttribute) __real_cudaFuncSetAttribute;
decltype(cudaLaunchKernelExC) __real_cudaLaunchKernelExC;

cudaError_t __wrap_cudaFuncSetAttribute(const void* function,
                                        cudaFuncAttribute attribute,
                                        int value) {
  return skips_opt_in ? cudaSuccess
                      : __real_cudaFuncSetAttribute(function, attribute, value);
}

// The wide kernel gets a view that the host's check would have kept from it.
cudaError_t __wrap_cudaLaunchKernelExC(const cudaLaunchConfig_t* config,
                                       const void* function, void** arguments) {
  if (misaligns_wide_input &&
      Card::Locked()->modules.Load(function).value()->program.name ==
          "ActivateAndCombine<__nv_bfloat16, 8>") {
    void*& input = static_cast<ElementwiseOp*>(arguments[0])->input.data;
    input = static_cast<std::byte*>(input) + 2;
  }
  return __real_cudaLaunchKernelExC(config, function, arguments);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace tenon::kernels::cuda::emulator
