#include "kernels/cuda/matmul/fp8_matmul.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "absl/log/log.h"
#include "common/base/index.h"
#include "common/base/status.h"
#include "kernels/cuda/common/capture.h"
#include "kernels/cuda/common/handles.h"
#include "kernels/cuda/matmul/library_operands.h"
#include "kernels/cuda/matmul/matmul_problem.h"
#include "kernels/cuda/matmul/weight_only_matmul.h"
#include "kernels/cuda/rowwise/rowwise.h"

namespace tenon::kernels::cuda {
namespace {

// With block scales, the library takes only multiples of this many rows.
constexpr int64_t kBlockScaledRowMultiple = 4;

// The rounded activations wait in the workspace, so a step goes in pieces of as
// many rows as that holds.
class Fp8Kernel : public Kernel {
 public:
  Fp8Kernel(const MatMulOp& op, Workspace workspace, const Tuning& tuning,
            CublasLt& library, cudaStream_t stream)
      : op_(op),
        tuning_(tuning),
        few_rows_(tuning.fp8_weight_only_max_rows),
        groups_(CeilDiv(op.k, op.b.encoding.group_columns)),
        workspace_(SplitWorkspace(workspace)),
        library_(library),
        stream_(stream) {
    constexpr int64_t kAlignment = 256;
    const int64_t scale_bytes = groups_ * SizeOf(DType::kF32);
    const int64_t weight_scale_bytes =
        groups_ == 1 ? 0 : RoundUp(op.n * scale_bytes, kAlignment);
    const int64_t room =
        workspace_.operands.bytes - weight_scale_bytes - kAlignment;
    piece_rows_ = Usable(std::min(op.m.max, room / (op.k + scale_bytes)));
    if (piece_rows_ <= 0) return;
    std::byte* next = workspace_.operands.data;
    weight_scales_ = static_cast<float*>(
        groups_ == 1 ? op.b.planes[kScalePlane] : static_cast<void*>(next));
    next += weight_scale_bytes;
    scales_ = reinterpret_cast<float*>(next);
    next += RoundUp(piece_rows_ * scale_bytes, kAlignment);
    values_ = reinterpret_cast<uint8_t*>(next);
  }

  // Chooses one for each doubling of the rows, and returns steps that use all.
  absl::StatusOr<std::vector<StepShape>> ChooseAlgorithms() {
    if (piece_rows_ <= few_rows_)
      return absl::UnimplementedError("too few rows fit the workspace");
    std::vector<StepShape> steps;
    for (int64_t rows = few_rows_; rows < piece_rows_;) {
      rows = std::min(2 * rows, piece_rows_);
      TENON_ASSIGN_OR_RETURN(const MatMulProblem problem,
                             PoseMatMul(Rounded(op_), rows));
      TENON_ASSIGN_OR_RETURN(const MatMulPlan plan,
                             library_.Plan(problem, workspace_.library.bytes));
      algorithms_[rows] = plan.algorithm;
      steps.push_back(StepOf(rows));
    }
    return steps;
  }

  absl::Status Launch(const StepShape& step) override {
    const int64_t m = op_.m.In(step);
    if (groups_ > 1 && Usable(m) > few_rows_) {
      TENON_RETURN_IF_ERROR(
          ToStatus(LaunchTransposeScales(op_, weight_scales_, stream_),
                   "transpose a weight's scales"));
    }
    int64_t done = 0;
    while (Usable(m - done) > few_rows_) {
      const int64_t count = std::min(Usable(m - done), piece_rows_);
      const absl::Status status = LaunchPiece(RowsOf(op_, done, count));
      // An algorithm may refuse fewer rows than it was chosen for.
      if (absl::IsUnimplemented(status)) break;
      TENON_RETURN_IF_ERROR(status);
      done += count;
    }
    return ToStatus(
        LaunchWeightOnlyMatMul(RowsOf(op_, done, m - done),
                               /*gate=*/nullptr, m - done, tuning_, stream_),
        "launch a weight-only matmul");
  }

  int64_t workspace_bytes() const override { return workspace_.bytes(); }

 private:
  // How many of `rows` the library can take at once.
  int64_t Usable(int64_t rows) const {
    return groups_ == 1 ? rows : rows - rows % kBlockScaledRowMultiple;
  }

  // The bare matmul, as the library sees it.
  MatMulOp Rounded(MatMulOp op) const {
    op.a = {values_, DType::kF8E4M3, MatrixLayout::kRowMajor, op.k};
    op.a.planes[kScalePlane] = scales_;
    op.b.data = op.b.planes[kValuePlane];
    op.b.dtype = DType::kF8E4M3;
    op.b.planes[kScalePlane] = weight_scales_;
    op.bias = nullptr;
    op.activation = {};
    return op;
  }

  absl::Status LaunchPiece(const MatMulOp& piece) {
    TENON_RETURN_IF_ERROR(
        ToStatus(LaunchRoundToFp8(piece, values_, scales_, stream_),
                 "round activations to FP8"));
    const MatMulOp rounded = Rounded(piece);
    TENON_ASSIGN_OR_RETURN(const MatMulProblem problem,
                           PoseMatMul(rounded, piece.m.max));
    TENON_RETURN_IF_ERROR(
        library_.Launch(algorithms_.lower_bound(piece.m.max)->second, problem,
                        rounded, workspace_.library, stream_));
    if (!HasEpilogue(piece)) return absl::OkStatus();
    return ToStatus(LaunchEpilogue(piece, stream_),
                    "launch a matmul's epilogue");
  }

  const MatMulOp op_;
  const Tuning& tuning_;
  // Up to here the weight-only kernel serves.
  const int64_t few_rows_;
  const int64_t groups_;
  const SharedWorkspace workspace_;
  CublasLt& library_;
  cudaStream_t stream_;
  int64_t piece_rows_ = 0;
  float* weight_scales_ = nullptr;
  float* scales_ = nullptr;
  uint8_t* values_ = nullptr;
  // By the most rows that each serves.
  std::map<int64_t, Algorithm> algorithms_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Kernel>> PrepareFp8MatMul(const MatMulOp& op,
                                                         Workspace workspace,
                                                         const Tuning& tuning,
                                                         CublasLt& library,
                                                         cudaStream_t stream) {
  const int64_t group = op.b.encoding.group_columns;
  const bool has_library_scales =
      group >= op.k || (group == kFp8BlockColumns && op.k % group == 0);
  if (op.b.encoding.values != ValueCode::kE4M3 || !has_library_scales ||
      op.m.max < tuning.fp8_weight_only_max_rows + kBlockScaledRowMultiple) {
    return nullptr;
  }
  auto kernel =
      std::make_unique<Fp8Kernel>(op, workspace, tuning, library, stream);
  const absl::StatusOr<std::vector<StepShape>> steps =
      kernel->ChooseAlgorithms();
  if (!steps.ok()) {
    LOG_FIRST_N(INFO, 1) << "Some FP8 weights are multiplied in 16 bits: "
                         << steps.status().message();
    return nullptr;
  }
  TENON_RETURN_IF_ERROR(LoadCode(*kernel, *steps, stream));
  return kernel;
}

}  // namespace tenon::kernels::cuda
