#include "kernels/cuda/matmul.h"

#include <algorithm>
#include <cstdint>
#include <memory>

#include "common/status.h"
#include "kernels/cuda/elementwise.h"
#include "kernels/cuda/handles.h"
#include "kernels/cuda/matmul_problem.h"

namespace tenon::kernels::cuda {
namespace {

absl::StatusOr<MatMulPlan> PlanRows(const MatMulOp& op, int64_t m,
                                    Workspace workspace, CublasLt& library) {
  TENON_ASSIGN_OR_RETURN(const MatMulProblem problem, PoseMatMul(op, m));
  return library.Plan(problem, workspace.bytes);
}

class MatMulKernel : public Kernel {
 public:
  MatMulKernel(const MatMulOp& op, Workspace workspace, int64_t workspace_bytes,
               CublasLt& library, cudaStream_t stream)
      : op_(op),
        workspace_(workspace),
        workspace_bytes_(workspace_bytes),
        library_(library),
        stream_(stream) {}

  absl::Status Launch(const StepShape& step) override {
    const int64_t m = op_.m.In(step);
    if (m == 0) return absl::OkStatus();
    TENON_ASSIGN_OR_RETURN(const MatMulPlan plan,
                           PlanRows(op_, m, workspace_, library_));
    TENON_RETURN_IF_ERROR(library_.Launch(plan, op_, workspace_, stream_));
    const MatMulOp remainder = Remainder(op_, plan.problem);
    if (!HasEpilogue(remainder)) return absl::OkStatus();
    return ToStatus(LaunchEpilogue(remainder, step, stream_),
                    "launch a product's epilogue");
  }

  int64_t workspace_bytes() const override { return workspace_bytes_; }

 private:
  const MatMulOp op_;
  const Workspace workspace_;
  const int64_t workspace_bytes_;
  CublasLt& library_;
  cudaStream_t stream_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Kernel>> PrepareMatMul(const MatMulOp& op,
                                                      Workspace workspace,
                                                      CublasLt& library,
                                                      cudaStream_t stream) {
  TENON_ASSIGN_OR_RETURN(
      const MatMulPlan plan,
      PlanRows(op, std::max<int64_t>(op.m.max, 1), workspace, library));
  // Fewer rows can take more workspace, since their sums are split further.
  const int64_t workspace_bytes = op.m.source == Rows::Source::kFixed
                                      ? plan.workspace_bytes
                                      : workspace.bytes;
  return std::make_unique<MatMulKernel>(op, workspace, workspace_bytes, library,
                                        stream);
}

}  // namespace tenon::kernels::cuda
