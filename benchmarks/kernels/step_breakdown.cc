// Says where the time of a decoder's step goes, on any back end.
//
// A fence around each kernel would cost a GPU more than most of them take. So
// the like ops of all layers run back to back, on what a real step left in
// memory. The groups miss what neighbouring kernels share in the cache, and the
// whole step also copies its packet and its tokens.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "benchmarks/kernels/kernel_groups.h"
#include "common/status.h"
#include "kernels/backends.h"
#include "kernels/device_description.h"
#include "kernels/executor.h"
#include "models/load_graph.h"
#include "planner/plan.h"

namespace tenon::kernels {
namespace {

constexpr char kUsage[] =
    R"(Usage: step_breakdown FOLDER cpu|cuda [--deterministic] [--bf16-products] STEP...

A STEP is SEQUENCESxCONTEXTxFRESH: 128x1024x1 decodes 128 sequences, and
4x2048x2048 reads four prompts. Each line of output has, between tabs, the step,
a group of ops, their number, and the milliseconds that they take together.)";

struct Work {
  std::string name;
  int sequences = 0;
  int context = 0;
  int fresh = 0;
};

absl::StatusOr<Work> ParseWork(const std::string& text) {
  constexpr int kMost = 1 << 20;
  const std::vector<std::string_view> parts = absl::StrSplit(text, 'x');
  Work work = {.name = text};
  if (parts.size() != 3 || !absl::SimpleAtoi(parts[0], &work.sequences) ||
      !absl::SimpleAtoi(parts[1], &work.context) ||
      !absl::SimpleAtoi(parts[2], &work.fresh) || work.sequences < 1 ||
      work.fresh < 1 || work.fresh > work.context ||
      int64_t{work.sequences} * work.fresh > kMost) {
    return InvalidArgument("'", text, "' is not a step\n", kUsage);
  }
  return work;
}

absl::StatusOr<ir::Program> PlanFor(const std::string& folder,
                                    const std::vector<Work>& works,
                                    const DeviceInfo& device) {
  planner::v1::PlanRequest request;
  TENON_ASSIGN_OR_RETURN(*request.mutable_graph(), models::LoadGraph(folder));
  *request.mutable_device() = DescribeDevice(device);
  // The server's limits, or more if a step needs it.
  int sequences = device.default_max_sequences;
  int tokens = device.default_max_batch_tokens;
  for (const Work& work : works) {
    sequences = std::max(sequences, work.sequences);
    tokens = std::max(tokens, work.sequences * work.fresh);
  }
  request.mutable_options()->set_max_sequences(sequences);
  request.mutable_options()->set_max_batch_tokens(tokens);
  TENON_ASSIGN_OR_RETURN(const planner::v1::PlanResponse plan,
                         planner::Plan(request));
  return plan.program();
}

absl::Status RunStep(Executor& executor, const v1::Step& step) {
  TENON_RETURN_IF_ERROR(executor.Submit(step));
  return executor.Collect().status();
}

// Caches all but the fresh tokens, and returns the step that brings those. It
// can run any number of times.
absl::StatusOr<v1::Step> SetUp(const Work& work, const ir::StepLimits& limits,
                               Executor& executor) {
  std::minstd_rand random(1);
  const auto add_chunk = [&](v1::Step& step, int slot, int first, int count) {
    step.add_slots(slot);
    step.add_first_positions(first);
    step.add_token_counts(count);
    step.add_samples(true);
    for (int i = 0; i < count; ++i)
      step.add_tokens(random() % limits.vocabulary_size());
  };
  executor.ForgetSequences();
  v1::Step timed;
  const int past = work.context - work.fresh;
  int next_page = 0;
  for (int slot = 0; slot < work.sequences; ++slot) {
    v1::Step step;
    step.add_starts()->set_slot(slot);
    for (int64_t room = 0; room < work.context; room += limits.page_size()) {
      step.add_page_slots(slot);
      step.add_pages(next_page++);
    }
    // Pages come with a step, so even an empty past takes a token.
    for (int first = 0; first < std::max(past, 1);
         first += limits.max_batch_tokens()) {
      add_chunk(step, slot, first,
                std::clamp(past - first, 1, limits.max_batch_tokens()));
      TENON_RETURN_IF_ERROR(RunStep(executor, step));
      step.Clear();
    }
    add_chunk(timed, slot, past, work.fresh);
  }
  return timed;
}

// The median time of one launch. run(n) launches n times and waits.
absl::StatusOr<double> Milliseconds(absl::FunctionRef<absl::Status(int)> run) {
  const auto time = [&](int launches) -> absl::StatusOr<double> {
    const auto start = std::chrono::steady_clock::now();
    TENON_RETURN_IF_ERROR(run(launches));
    const std::chrono::duration<double, std::milli> elapsed =
        std::chrono::steady_clock::now() - start;
    return elapsed.count() / launches;
  };
  // CUDA records its graph at the second launch.
  TENON_RETURN_IF_ERROR(run(2));
  TENON_ASSIGN_OR_RETURN(const double once, time(1));
  constexpr double kSampleMilliseconds = 20;
  const int launches =
      static_cast<int>(std::clamp(kSampleMilliseconds / once, 1.0, 200.0));
  std::array<double, 3> samples{};
  for (double& sample : samples) {
    TENON_ASSIGN_OR_RETURN(sample, time(launches));
  }
  std::ranges::sort(samples);
  return samples[1];
}

// As the service does, it queues each step before it waits for the one ahead.
absl::Status RunSteps(Executor& executor, const v1::Step& step, int count) {
  TENON_RETURN_IF_ERROR(executor.Submit(step));
  for (int i = 1; i < count; ++i)
    TENON_RETURN_IF_ERROR(RunStep(executor, step));
  return executor.Collect().status();
}

absl::Status BreakDown(const std::string& folder, const BackendOptions& options,
                       const std::vector<Work>& works) {
  TENON_ASSIGN_OR_RETURN(const auto device, CreateBackend(options));
  TENON_ASSIGN_OR_RETURN(const auto fence, device->CreateFence());
  TENON_ASSIGN_OR_RETURN(const ir::Program program,
                         PlanFor(folder, works, device->info()));
  KernelGroups backend(*device);
  TENON_ASSIGN_OR_RETURN(const auto executor,
                         Executor::Create(program, backend));
  const std::vector<KernelGroups::Group> groups = backend.Take();
  for (const Work& work : works) {
    const absl::StatusOr<v1::Step> step =
        SetUp(work, program.limits(), *executor);
    TENON_RETURN_IF_ERROR(WithContext(step.status(), "step ", work.name));
    int64_t ops = 0;
    for (const KernelGroups::Group& group : groups) {
      TENON_RETURN_IF_ERROR(RunStep(*executor, *step));
      const auto launch = [&](int count) -> absl::Status {
        for (int i = 0; i < count; ++i)
          TENON_RETURN_IF_ERROR(group.kernel->Launch(backend.last_step()));
        TENON_RETURN_IF_ERROR(fence->Record());
        return fence->Wait();
      };
      TENON_ASSIGN_OR_RETURN(const double time, Milliseconds(launch));
      absl::PrintF("%s\t%s\t%d\t%.4g\n", work.name, group.label, group.ops,
                   time);
      ops += group.ops;
    }
    const auto whole = [&](int count) {
      return RunSteps(*executor, *step, count);
    };
    TENON_ASSIGN_OR_RETURN(const double time, Milliseconds(whole));
    absl::PrintF("%s\tWhole\t%d\t%.4g\n", work.name, ops, time);
  }
  return absl::OkStatus();
}

absl::Status Main(std::vector<std::string> arguments) {
  const bool deterministic = std::erase(arguments, "--deterministic") != 0;
  const bool bf16_products = std::erase(arguments, "--bf16-products") != 0;
  if (arguments.size() < 3) return InvalidArgument(kUsage);
  std::vector<Work> works;
  for (size_t i = 2; i < arguments.size(); ++i) {
    TENON_ASSIGN_OR_RETURN(works.emplace_back(), ParseWork(arguments[i]));
  }
  return BreakDown(arguments[0],
                   {.device = arguments[1],
                    .deterministic = deterministic,
                    .bf16_products = bf16_products},
                   works);
}

}  // namespace
}  // namespace tenon::kernels

int main(int argc, char** argv) {
  const absl::Status status = tenon::kernels::Main({argv + 1, argv + argc});
  if (status.ok()) return EXIT_SUCCESS;
  std::cerr << status.message() << '\n';
  return EXIT_FAILURE;
}
