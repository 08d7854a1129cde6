#ifndef TENON_KERNELS_CUDA_CUBLAS_LT_H_
#define TENON_KERNELS_CUDA_CUBLAS_LT_H_

#include <cublasLt.h>
#include <cuda_runtime_api.h>

#include <cstdint>
#include <map>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/backend.h"
#include "kernels/cuda/handles.h"
#include "kernels/cuda/matmul_problem.h"
#include "kernels/ops.h"

namespace tenon::kernels::cuda {

struct MatMulPlan {
  MatMulProblem problem;
  cublasLtMatmulAlgo_t algorithm;
  int64_t workspace_bytes;
};

// The cuBLASLt library, and the algorithms that it has chosen so far, which the
// layers of a model share. Not thread-safe.
class CublasLt {
 public:
  static absl::StatusOr<CublasLt> Create();

  // Plans `problem` within `workspace_bytes`, or only its bare product if the
  // library cannot fuse the epilogue. Unimplemented if it can do neither.
  absl::StatusOr<MatMulPlan> Plan(const MatMulProblem& problem,
                                  int64_t workspace_bytes);

  // Queues a plan of `op`.
  absl::Status Launch(const MatMulPlan& plan, const MatMulOp& op,
                      Workspace workspace, cudaStream_t stream);

 private:
  explicit CublasLt(cublasLtHandle_t handle) : handle_(handle) {}

  absl::StatusOr<MatMulPlan> Search(const MatMulProblem& problem,
                                    int64_t workspace_bytes);

  Owned<cublasLtHandle_t, cublasLtDestroy> handle_;
  std::map<std::pair<MatMulProblem, int64_t>, MatMulPlan> plans_;
};

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_CUBLAS_LT_H_
