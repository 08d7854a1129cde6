#include "kernels/cuda/tuning/trial.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "common/base/index.h"
#include "common/base/status.h"
#include "kernels/cuda/cuda_backend.h"
#include "kernels/testing/attention_cases.h"
#include "kernels/testing/conformance.h"
#include "kernels/testing/conformance_cases.h"
#include "kernels/testing/op_rig.h"
#include "kernels/testing/quantized_cases.h"

namespace tenon::kernels::cuda {
namespace {

using Backends = std::vector<std::unique_ptr<Backend>>;
using Outputs = std::vector<std::vector<float>>;

absl::Status CheckCases(Backend& backend, const Entry& entry) {
  std::vector<OpCase> cases = ConformanceCases();
  for (const OpCase& op_case : QuantizedCases()) cases.push_back(op_case);
  for (const OpCase& op_case : LargeAttentionCases()) cases.push_back(op_case);
  for (const std::string& prefix : entry.cases) {
    bool is_known = false;
    for (const OpCase& op_case : cases) {
      if (!op_case.name.starts_with(prefix)) continue;
      is_known = true;
      TENON_RETURN_IF_ERROR(WithContext(
          CheckConformance(backend, DType::kBF16, op_case), op_case.name));
    }
    if (!is_known) return InvalidArgument("no case starts with ", prefix);
  }
  return absl::OkStatus();
}

absl::Status Compare(const Outputs& actual, const Outputs& expected,
                     double max_error) {
  for (size_t i = 0; i < expected.size(); ++i) {
    const double error = NormalizedError(actual[i], expected[i]);
    if (error <= max_error) continue;
    return absl::DataLossError(absl::StrCat(
        "output ", i, " is too far from that of --deterministic: ", error));
  }
  return absl::OkStatus();
}

// All the layers of a workload, as one candidate runs them in a step.
class Pass {
 public:
  // The layers are repeated to make at least `min_layers`.
  static absl::StatusOr<Pass> Prepare(Backend& backend, const Layers& layers,
                                      Workspace workspace, size_t min_layers) {
    std::vector<Op> ops;
    Pass pass;
    pass.step_ = layers.step;
    pass.num_layers_ = RoundUp(min_layers, layers.ops.size());
    for (size_t i = 0; i < pass.num_layers_; ++i) {
      const std::vector<Op>& layer = layers.ops[i % layers.ops.size()];
      ops.insert(ops.end(), layer.begin(), layer.end());
    }
    TENON_ASSIGN_OR_RETURN(auto kernels, PrepareAll(backend, ops, workspace));
    pass.kernel_ = backend.Chain(std::move(kernels));
    TENON_ASSIGN_OR_RETURN(pass.fence_, backend.CreateFence());
    return pass;
  }

  // Returns the microseconds for one layer.
  absl::StatusOr<double> Run(int times) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < times; ++i)
      TENON_RETURN_IF_ERROR(kernel_->Launch(step_));
    TENON_RETURN_IF_ERROR(fence_->Record());
    TENON_RETURN_IF_ERROR(fence_->Wait());
    const std::chrono::duration<double, std::micro> elapsed =
        std::chrono::steady_clock::now() - start;
    return elapsed.count() / times / static_cast<double>(num_layers_);
  }

  // How many times fill `microseconds`, given what Run returned.
  int TimesIn(double microseconds, double per_layer) const {
    return 1 + static_cast<int>(microseconds / per_layer /
                                static_cast<double>(num_layers_));
  }

 private:
  StepShape step_;
  size_t num_layers_ = 0;
  std::unique_ptr<Kernel> kernel_;
  std::unique_ptr<Fence> fence_;
};

// The back ends share the card's memory, so the operands are set up once.
absl::StatusOr<std::vector<double>> TimeWorkload(
    const Workload& workload, Backend& deterministic, const Backends& backends,
    const std::function<void(int)>& announce) {
  const bool is_emulated = IsEmulated(deterministic);
  const size_t min_layers = is_emulated ? 1 : 16;
  const int rounds = is_emulated ? 1 : 7;
  const double round_microseconds = is_emulated ? 0 : 10'000;

  announce(kNoCandidate);
  OpRig rig(deterministic, DType::kBF16);
  const Layers layers = workload.set_up(rig, /*shrinks=*/is_emulated);
  TENON_RETURN_IF_ERROR(rig.status());
  // The last layer's outputs are those that remain.
  TENON_ASSIGN_OR_RETURN(
      Pass last,
      Pass::Prepare(deterministic, {{layers.ops.back()}, layers.step},
                    rig.workspace(), 1));
  TENON_RETURN_IF_ERROR(last.Run(1).status());
  const Outputs expected = rig.Outputs();
  TENON_RETURN_IF_ERROR(rig.status());
  // Only a NaN differs from itself, and no candidate is to blame for that.
  TENON_RETURN_IF_ERROR(Compare(expected, expected, 0));

  std::vector<Pass> passes;
  std::vector<int> times;
  for (int i = 0; i < std::ssize(backends); ++i) {
    announce(i);
    TENON_ASSIGN_OR_RETURN(
        Pass pass,
        Pass::Prepare(*backends[i], layers, rig.workspace(), min_layers));
    // The second launch records a decode step's graph. The third is checked, as
    // it is like those that are timed.
    TENON_RETURN_IF_ERROR(pass.Run(2).status());
    rig.PoisonOutputs();
    TENON_ASSIGN_OR_RETURN(const double estimate, pass.Run(1));
    const Outputs outputs = rig.Outputs();
    TENON_RETURN_IF_ERROR(rig.status());
    TENON_RETURN_IF_ERROR(Compare(outputs, expected, workload.max_error));
    times.push_back(pass.TimesIn(round_microseconds, estimate));
    passes.push_back(std::move(pass));
  }

  // The candidates take turns, so that a change of clock speed hits them alike.
  std::vector<std::vector<double>> samples(passes.size());
  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < std::ssize(passes); ++i) {
      announce(i);
      TENON_ASSIGN_OR_RETURN(samples[i].emplace_back(),
                             passes[i].Run(times[i]));
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& own : samples) {
    std::ranges::sort(own);
    medians.push_back(own[own.size() / 2]);
  }
  return medians;
}

}  // namespace

absl::StatusOr<Timings> RunTrial(const Entry& entry,
                                 const std::vector<Tuning>& candidates,
                                 const std::function<void(int)>& announce) {
  TENON_ASSIGN_OR_RETURN(const std::unique_ptr<Backend> deterministic,
                         CreateCudaBackend(/*deterministic=*/true));
  Backends backends;
  for (int i = 0; i < std::ssize(candidates); ++i) {
    announce(kNoCandidate);
    Tuning tuning = candidates[i];
    entry.route(tuning);
    TENON_ASSIGN_OR_RETURN(
        backends.emplace_back(),
        CreateCudaBackend(entry.scope == Entry::Scope::kDeterministic, tuning));
    announce(i);
    TENON_RETURN_IF_ERROR(CheckCases(*backends.back(), entry));
  }
  Timings timings;
  for (const Workload& workload : entry.workloads) {
    absl::StatusOr<std::vector<double>> row =
        TimeWorkload(workload, *deterministic, backends, announce);
    if (!row.ok()) return WithContext(row.status(), workload.name);
    timings.push_back(*std::move(row));
  }
  return timings;
}

}  // namespace tenon::kernels::cuda
