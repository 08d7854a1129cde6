#include "kernels/cuda/matmul.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "common/status.h"
#include "kernels/cuda/capture.h"
#include "kernels/cuda/elementwise.h"
#include "kernels/cuda/handles.h"
#include "kernels/cuda/order_probe.h"

namespace tenon::kernels::cuda {
namespace {

class MatMulKernel : public Kernel {
 public:
  MatMulKernel(const MatMulOp& op, std::shared_ptr<const AlgorithmTable> table,
               Workspace workspace, int64_t workspace_bytes, CublasLt& library,
               cudaStream_t stream)
      : op_(op),
        table_(std::move(table)),
        workspace_(workspace),
        workspace_bytes_(workspace_bytes),
        library_(library),
        stream_(stream) {}

  absl::Status Launch(const StepShape& step) override {
    const int64_t m = op_.m.In(step);
    if (m == 0) return absl::OkStatus();
    const auto entry = table_->lower_bound(m);
    if (entry == table_->end())
      return InvalidArgument("a product was not prepared for ", m, " rows");
    const AlgorithmChoice& choice = entry->second;
    TENON_ASSIGN_OR_RETURN(MatMulProblem problem, PoseMatMul(op_, m));
    if (!choice.fuses_epilogue) problem = WithoutEpilogue(problem);
    TENON_RETURN_IF_ERROR(
        library_.Launch(choice.algorithm, problem, op_, workspace_, stream_));
    const MatMulOp remainder = Remainder(op_, problem);
    if (!HasEpilogue(remainder)) return absl::OkStatus();
    return ToStatus(LaunchEpilogue(remainder, step, stream_),
                    "launch a product's epilogue");
  }

  int64_t workspace_bytes() const override { return workspace_bytes_; }

 private:
  const MatMulOp op_;
  const std::shared_ptr<const AlgorithmTable> table_;
  const Workspace workspace_;
  const int64_t workspace_bytes_;
  CublasLt& library_;
  cudaStream_t stream_;
};

// The library's algorithms for one op.
class LibrarySource : public AlgorithmSource {
 public:
  LibrarySource(const MatMulOp& op, Workspace workspace, CublasLt& library,
                cudaStream_t stream)
      : op_(op), workspace_(workspace), library_(library), stream_(stream) {}

  absl::StatusOr<std::vector<Algorithm>> Rank(const MatMulProblem& problem,
                                              Sums sums) override {
    return library_.Rank(problem, sums, workspace_.bytes);
  }

  bool Supports(const Algorithm& algorithm,
                const MatMulProblem& problem) override {
    return library_.Supports(algorithm, problem, workspace_.bytes);
  }

  bool SumAlike(const Algorithm& first, const Algorithm& second) override {
    if (!probe_.has_value()) probe_ = OrderProbe::Create(op_, stream_);
    const absl::StatusOr<OrderProbe>& probe = *probe_;
    if (!probe.ok()) return false;
    const auto expected = probe->Run(first, library_, workspace_);
    return expected.ok() &&
           probe->Run(second, library_, workspace_) == expected;
  }

 private:
  const MatMulOp& op_;
  const Workspace workspace_;
  CublasLt& library_;
  cudaStream_t stream_;
  std::optional<absl::StatusOr<OrderProbe>> probe_;
};

// The fewest and the most rows of each choice.
std::vector<StepShape> StepsThatCover(const AlgorithmTable& table) {
  std::vector<StepShape> steps;
  int64_t first = 1;
  for (const auto& [last, choice] : table) {
    for (const int64_t rows : {first, last}) {
      const auto count = static_cast<int32_t>(rows);
      steps.push_back({.num_tokens = count, .num_outputs = count});
    }
    first = last + 1;
  }
  return steps;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Kernel>> MatMuls::Prepare(const MatMulOp& op,
                                                         Workspace workspace) {
  if (op.m.source == Rows::Source::kFixed) return PrepareFixed(op, workspace);
  TENON_ASSIGN_OR_RETURN(const MatMulProblem largest,
                         PoseMatMul(op, std::max<int64_t>(op.m.max, 1)));
  const auto make_kernel = [&](std::shared_ptr<const AlgorithmTable> table) {
    // Fewer rows can take more workspace, since their sums are split further.
    return std::make_unique<MatMulKernel>(op, std::move(table), workspace,
                                          workspace.bytes, library_, stream_);
  };
  const std::pair key(largest, workspace.bytes);
  if (const auto known = tables_.find(key); known != tables_.end()) {
    std::unique_ptr<Kernel> kernel = make_kernel(known->second);
    // Its separate epilogue may still be new.
    const StepShape one_row = {.num_tokens = 1, .num_outputs = 1};
    if (HasEpilogue(op))
      TENON_RETURN_IF_ERROR(LoadCode(*kernel, {one_row}, stream_));
    return kernel;
  }

  LibrarySource source(op, workspace, library_, stream_);
  TENON_ASSIGN_OR_RETURN(AlgorithmTable chosen,
                         deterministic_ ? ChooseFixedOrder(op, source)
                                        : ChooseFastest(op, source));
  const auto table = std::make_shared<const AlgorithmTable>(std::move(chosen));
  std::unique_ptr<Kernel> kernel = make_kernel(table);
  TENON_RETURN_IF_ERROR(LoadCode(*kernel, StepsThatCover(*table), stream_));
  tables_.emplace(key, table);
  return kernel;
}

absl::StatusOr<std::unique_ptr<Kernel>> MatMuls::PrepareFixed(
    const MatMulOp& op, Workspace workspace) {
  const int64_t m = std::max<int64_t>(op.m.max, 1);
  TENON_ASSIGN_OR_RETURN(const MatMulProblem problem, PoseMatMul(op, m));
  TENON_ASSIGN_OR_RETURN(const MatMulPlan plan,
                         library_.Plan(problem, workspace.bytes));
  auto table = std::make_shared<AlgorithmTable>();
  (*table)[m] = {plan.algorithm, plan.problem == problem};
  return std::make_unique<MatMulKernel>(
      op, std::move(table), workspace, plan.workspace_bytes, library_, stream_);
}

}  // namespace tenon::kernels::cuda
