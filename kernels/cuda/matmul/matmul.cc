#include "kernels/cuda/matmul/matmul.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "kernels/cuda/common/capture.h"
#include "kernels/cuda/common/handles.h"
#include "kernels/cuda/matmul/gated_matmul.h"
#include "kernels/cuda/matmul/grouped_matmul.h"
#include "kernels/cuda/matmul/order_probe.h"
#include "kernels/cuda/matmul/quantized_matmul.h"
#include "kernels/cuda/matmul/weight_only_matmul.h"
#include "kernels/cuda/rowwise/rowwise.h"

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
    return m == 0 ? absl::OkStatus() : LaunchRows(0, m);
  }

  int64_t workspace_bytes() const override { return workspace_bytes_; }

 private:
  // An algorithm was checked only at the ends of its range of rows, since all
  // of them would take too long at start-up. If it refuses a number in between,
  // the rows go in two parts, each with its own range's algorithm. That loads
  // no new code, and keeps the bits where all the algorithms sum alike.
  absl::Status LaunchRows(int64_t first, int64_t count) {
    absl::Status status = LaunchOnce(RowsOf(op_, first, count));
    if (!absl::IsUnimplemented(status) || count == 1 ||
        op_.a.layout != MatrixLayout::kRowMajor) {
      return status;
    }
    const auto part =
        static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(count - 1)));
    TENON_RETURN_IF_ERROR(LaunchRows(first, part));
    return LaunchRows(first + part, count - part);
  }

  // `op` has a fixed number of rows.
  absl::Status LaunchOnce(const MatMulOp& op) {
    const auto entry = table_->lower_bound(op.m.max);
    if (entry == table_->end())
      return InvalidArgument("a matmul was not prepared for ", op.m.max,
                             " rows");
    const AlgorithmChoice& choice = entry->second;
    TENON_ASSIGN_OR_RETURN(MatMulProblem problem, PoseMatMul(op, op.m.max));
    if (!choice.fuses_epilogue) problem = WithoutEpilogue(problem);
    TENON_RETURN_IF_ERROR(
        library_.Launch(choice.algorithm, problem, op, workspace_, stream_));
    const MatMulOp remainder = Remainder(op, problem);
    if (!HasEpilogue(remainder)) return absl::OkStatus();
    return ToStatus(LaunchEpilogue(remainder, stream_),
                    "launch a matmul's epilogue");
  }

  const MatMulOp op_;
  const std::shared_ptr<const AlgorithmTable> table_;
  const Workspace workspace_;
  const int64_t workspace_bytes_;
  CublasLt& library_;
  cudaStream_t stream_;
};

int MostGatedRows(const MatMulOp& op, const Tuning& tuning) {
  return op.b.encoding.is_dense() ? tuning.gated_max_rows : kMaxGatedRows;
}

// One kernel for a few rows, and for more the matmul's and then the gate's.
class GatedKernel : public Kernel {
 public:
  GatedKernel(const MatMulOp& op, const ElementwiseOp& gate,
              std::unique_ptr<Kernel> matmul, const Tuning& tuning,
              cudaStream_t stream)
      : op_(op),
        gate_(gate),
        tuning_(tuning),
        matmul_(std::move(matmul)),
        stream_(stream) {}

  absl::Status Launch(const StepShape& step) override {
    if (const int64_t m = op_.m.In(step); m <= MostGatedRows(op_, tuning_)) {
      return ToStatus(
          op_.b.encoding.is_dense()
              ? LaunchGatedMatMul(op_, gate_, static_cast<int>(m),
                                  tuning_.gated_tile, stream_)
              : LaunchWeightOnlyMatMul(op_, &gate_, m, tuning_, stream_),
          "launch a gated matmul");
    }
    TENON_RETURN_IF_ERROR(matmul_->Launch(step));
    return ToStatus(cuda::Launch(gate_, step, stream_), "launch a gate");
  }

  int64_t workspace_bytes() const override {
    return matmul_->workspace_bytes();
  }

 private:
  const MatMulOp op_;
  const ElementwiseOp gate_;
  const Tuning& tuning_;
  const std::unique_ptr<Kernel> matmul_;
  cudaStream_t stream_;
};

class GroupedKernel : public Kernel {
 public:
  GroupedKernel(const GroupedMatMulOp& op, const Tuning& tuning,
                cudaStream_t stream)
      : op_(op), tuning_(tuning), stream_(stream) {}

  absl::Status Launch(const StepShape& step) override {
    return ToStatus(cuda::Launch(op_, step, tuning_, stream_),
                    "launch a grouped matmul");
  }

 private:
  const GroupedMatMulOp op_;
  const Tuning& tuning_;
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
    steps.insert(steps.end(), {StepOf(first), StepOf(last)});
    first = last + 1;
  }
  return steps;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Kernel>> MatMuls::Prepare(const MatMulOp& op,
                                                         Workspace workspace) {
  if (op.b.encoding.is_dense()) return PrepareDenseOp(op, workspace);
  return PrepareQuantizedMatMul(op, workspace, tuning_, deterministic_,
                                std::bind_front(&MatMuls::PrepareDenseOp, this),
                                library_, stream_);
}

absl::StatusOr<std::unique_ptr<Kernel>> MatMuls::Prepare(
    const GroupedMatMulOp& op) {
  auto kernel = std::make_unique<GroupedKernel>(op, tuning_, stream_);
  // Many rows have a kernel of their own.
  TENON_RETURN_IF_ERROR(
      LoadCode(*kernel, {StepOf(op.rows.max / op.rows.factor)}, stream_));
  return kernel;
}

absl::StatusOr<std::unique_ptr<Kernel>> MatMuls::PrepareDenseOp(
    const MatMulOp& op, Workspace workspace) {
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
    if (HasEpilogue(op))
      TENON_RETURN_IF_ERROR(LoadCode(*kernel, {StepOf(1)}, stream_));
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

absl::StatusOr<std::unique_ptr<Kernel>> MatMuls::PrepareGated(
    const MatMulOp& op, const ElementwiseOp& gate, Workspace workspace) {
  const bool fits =
      op.b.encoding.is_dense() ? FitsGatedMatMul(op) : FitsWeightOnlyMatMul(op);
  if (deterministic_ || !fits || !GatesItsHalves(op, gate)) return nullptr;
  TENON_ASSIGN_OR_RETURN(std::unique_ptr<Kernel> matmul,
                         Prepare(op, workspace));
  auto kernel = std::make_unique<GatedKernel>(op, gate, std::move(matmul),
                                              tuning_, stream_);
  const int64_t few = std::min<int64_t>(op.m.max, MostGatedRows(op, tuning_));
  TENON_RETURN_IF_ERROR(
      LoadCode(*kernel, {StepOf(1), StepOf(few), StepOf(op.m.max)}, stream_));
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
