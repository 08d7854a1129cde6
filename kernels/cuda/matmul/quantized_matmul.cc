#include "kernels/cuda/matmul/quantized_matmul.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/index.h"
#include "common/base/status.h"
#include "kernels/cuda/common/capture.h"
#include "kernels/cuda/common/handles.h"
#include "kernels/cuda/matmul/fp8_matmul.h"
#include "kernels/cuda/matmul/library_operands.h"
#include "kernels/cuda/matmul/matmul_problem.h"
#include "kernels/cuda/matmul/weight_only_matmul.h"

namespace tenon::kernels::cuda {
namespace {

// Some rows of the weight, and the dense matmul that reads them once decoded.
struct Slab {
  int64_t first;
  int64_t count;
  std::unique_ptr<Kernel> matmul;
};

// The weight-only kernel for few rows, and slabs for more.
class QuantizedKernel : public Kernel {
 public:
  QuantizedKernel(const MatMulOp& op, int64_t few_rows, std::vector<Slab> slabs,
                  Workspace workspace, const Tuning& tuning,
                  cudaStream_t stream)
      : op_(op),
        tuning_(tuning),
        few_rows_(few_rows),
        slabs_(std::move(slabs)),
        workspace_(workspace),
        stream_(stream) {}

  absl::Status Launch(const StepShape& step) override {
    const int64_t m = op_.m.In(step);
    if (m == 0) return absl::OkStatus();
    if (m <= few_rows_) {
      return ToStatus(
          LaunchWeightOnlyMatMul(op_, /*gate=*/nullptr, m, tuning_, stream_),
          "launch a weight-only matmul");
    }
    for (const Slab& slab : slabs_) {
      TENON_RETURN_IF_ERROR(
          ToStatus(LaunchDecodeSlab(op_, slab.first, slab.count,
                                    workspace_.data, stream_),
                   "decode a weight"));
      TENON_RETURN_IF_ERROR(slab.matmul->Launch(step));
    }
    return absl::OkStatus();
  }

  int64_t workspace_bytes() const override {
    return slabs_.empty() ? 0 : workspace_.bytes;
  }

 private:
  const MatMulOp op_;
  const Tuning& tuning_;
  const int64_t few_rows_;
  const std::vector<Slab> slabs_;
  const Workspace workspace_;
  cudaStream_t stream_;
};

// The rows in a slab of a weight of `n`, if there is room for `most`. Slabs are
// about equal, and whole tiles of the library where they can be.
int64_t SlabRows(int64_t n, int64_t most) {
  if (most >= n) return n;
  const auto tile = static_cast<int64_t>(
      std::bit_floor(static_cast<uint64_t>(std::min<int64_t>(most, 128))));
  return RoundUp(CeilDiv(n, CeilDiv(n, most - most % tile)), tile);
}

absl::StatusOr<std::vector<Slab>> PrepareSlabs(const MatMulOp& op,
                                               Workspace workspace,
                                               PrepareDense prepare_dense) {
  const SharedWorkspace shared = SplitWorkspace(workspace);
  const int64_t most = shared.operands.bytes / (op.k * SizeOf(op.a.dtype));
  if (most == 0) {
    return absl::UnimplementedError(
        absl::StrCat("a workspace of ", workspace.bytes,
                     " bytes is too small for a weight's row of ", op.k));
  }
  const int64_t rows = SlabRows(op.n, most);
  std::vector<Slab> slabs;
  for (int64_t first = 0; first < op.n; first += rows) {
    MatMulOp dense = op;
    dense.n = std::min(rows, op.n - first);
    dense.b = {workspace.data, op.a.dtype, MatrixLayout::kWeight};
    dense.d.data =
        static_cast<std::byte*>(op.d.data) + first * SizeOf(op.d.dtype);
    if (op.bias != nullptr) {
      dense.bias = static_cast<const std::byte*>(op.bias) +
                   first * SizeOf(op.bias_dtype);
    }
    TENON_ASSIGN_OR_RETURN(std::unique_ptr<Kernel> matmul,
                           prepare_dense(dense, shared.library));
    slabs.push_back({first, dense.n, std::move(matmul)});
  }
  return slabs;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Kernel>> PrepareQuantizedMatMul(
    const MatMulOp& op, Workspace workspace, const Tuning& tuning,
    bool deterministic, PrepareDense prepare_dense, CublasLt& library,
    cudaStream_t stream) {
  if (op.batch != 1 || op.a.layout != MatrixLayout::kRowMajor ||
      !IsFloat(op.a.dtype) || !IsFloat(op.d.dtype) || op.k > INT32_MAX / 2) {
    return absl::UnimplementedError(
        "a quantized matmul takes one row-major matrix of floats, with fewer "
        "than 2^30 columns");
  }
  std::unique_ptr<Kernel> kernel;
  int64_t few_rows = 0;
  if (FitsWeightOnlyMatMul(op)) {
    few_rows = deterministic ? op.m.max : tuning.weight_only_max_rows;
    if (!deterministic) {
      TENON_ASSIGN_OR_RETURN(
          kernel, PrepareFp8MatMul(op, workspace, tuning, library, stream));
    }
  }
  if (kernel == nullptr) {
    std::vector<Slab> slabs;
    if (op.m.max > few_rows) {
      TENON_ASSIGN_OR_RETURN(slabs, PrepareSlabs(op, workspace, prepare_dense));
    }
    kernel = std::make_unique<QuantizedKernel>(op, few_rows, std::move(slabs),
                                               workspace, tuning, stream);
  }
  const auto step = [&](int64_t rows) {
    return StepOf(std::min(rows, op.m.max));
  };
  TENON_RETURN_IF_ERROR(LoadCode(
      *kernel, {step(1), step(kWeightOnlyTileRows + 1), step(op.m.max)},
      stream));
  return kernel;
}

}  // namespace tenon::kernels::cuda
