// Counts the CUDA back end's launches and warp instructions on the emulator.
// The counts are exact, and the same on every machine.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/types/span.h"
#include "benchmarks/kernels/decoder_steps.h"
#include "benchmarks/kernels/kernel_counts.h"
#include "common/base/status.h"
#include "kernels/cuda/cuda_backend.h"
#include "kernels/cuda/tuning/table.h"
#include "kernels/runtime/executor.h"

namespace tenon::kernels {
namespace {

constexpr char kUsage[] =
    R"(Usage: instruction_counts [--deterministic] [FOLDER STEP...]

With a checkpoint's FOLDER, each line of output has, between tabs, the step, a
kernel, its launches and their warp instructions. cuBLASLt's code is not run, so
it has none. Without one, it counts single ops at the shapes of real models.

)";

struct KernelTotal {
  std::string name;
  int64_t launches = 0;
  int64_t instructions = 0;
};

// In the order of their first launches, and then the whole.
std::vector<KernelTotal> AddUp(
    const std::vector<cuda::emulator::LaunchRecord>& launches) {
  std::vector<KernelTotal> totals;
  KernelTotal whole = {.name = "Whole"};
  for (const auto& launch : launches) {
    auto total = std::ranges::find(totals, launch.name, &KernelTotal::name);
    if (total == totals.end()) total = totals.insert(total, {launch.name});
    for (KernelTotal* sum : {&*total, &whole}) {
      ++sum->launches;
      sum->instructions += InstructionsOf(launch);
    }
  }
  totals.push_back(whole);
  return totals;
}

absl::Status PrintSteps(Backend& backend, const std::string& folder,
                        const std::vector<StepSize>& sizes) {
  TENON_ASSIGN_OR_RETURN(const ir::Program program,
                         PlanForSteps(folder, sizes, backend.info()));
  TENON_ASSIGN_OR_RETURN(const auto executor,
                         Executor::Create(program, backend));
  for (const StepSize& size : sizes) {
    TENON_ASSIGN_OR_RETURN(const v1::Step step,
                           SetUpStep(size, program.limits(), *executor));
    absl::Status status;
    const auto launches =
        RecordLaunches([&] { status = RunStep(*executor, step); });
    TENON_RETURN_IF_ERROR(status);
    for (const KernelTotal& total : AddUp(launches)) {
      absl::PrintF("%s\t%s\t%d\t%d\n", size.name, total.name, total.launches,
                   total.instructions);
    }
  }
  return absl::OkStatus();
}

// The build's tiles, with splits and thresholds that no sweep moves, so that a
// count changes only with its kernel.
cuda::Tuning FixedSplits() {
  cuda::Tuning tuning = cuda::kTuned;
  tuning.hopper_blocks = 1;
  tuning.hopper_min_tokens = 64;
  tuning.decode_blocks_percent = 100;
  tuning.decode_min_pages = 8;
  tuning.decode_set_up_pages = 4;
  tuning.gated_max_rows = 16;
  tuning.weight_only_max_rows = 128;
  tuning.fp8_weight_only_max_rows = 64;
  return tuning;
}

absl::Status Main(std::vector<std::string> arguments) {
  const bool deterministic = std::erase(arguments, "--deterministic") != 0;
  if (arguments.size() == 1) return InvalidArgument(kUsage, kStepUsage);
  TENON_ASSIGN_OR_RETURN(const auto backend,
                         cuda::CreateCudaBackend(deterministic, FixedSplits()));
  if (!arguments.empty()) {
    TENON_ASSIGN_OR_RETURN(
        const std::vector<StepSize> sizes,
        ParseStepSizes(absl::MakeSpan(arguments).subspan(1)));
    return PrintSteps(*backend, arguments[0], sizes);
  }
  TENON_ASSIGN_OR_RETURN(const auto counts, CountKernels(*backend));
  for (const auto& [work, unit, value] : counts)
    absl::PrintF("%s\t%s\t%.*f\n", work, unit, value < 100 ? 2 : 0, value);
  return absl::OkStatus();
}

}  // namespace
}  // namespace tenon::kernels

int main(int argc, char** argv) {
  const absl::Status status = tenon::kernels::Main({argv + 1, argv + argc});
  if (status.ok()) return EXIT_SUCCESS;
  std::cerr << status.message() << '\n';
  return EXIT_FAILURE;
}
