#ifndef TENON_KERNELS_CUDA_MATMUL_MATMUL_H_
#define TENON_KERNELS_CUDA_MATMUL_MATMUL_H_

#include <cuda_runtime_api.h>

#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "kernels/api/backend.h"
#include "kernels/api/expert_ops.h"
#include "kernels/api/ops.h"
#include "kernels/cuda/matmul/algorithm_table.h"
#include "kernels/cuda/matmul/cublas_lt.h"
#include "kernels/cuda/matmul/matmul_problem.h"
#include "kernels/cuda/tuning/tuning.h"

namespace tenon::kernels::cuda {

// Prepares products: cuBLASLt's, followed by our own kernel for any bias or
// activation that the library does not fuse, and those of quantized weights.
// It must outlive its kernels, and `stream` must outlive it. Not thread-safe.
class MatMuls {
 public:
  // With `deterministic`, a row of a step has the same bits among any number of
  // others.
  MatMuls(CublasLt library, const Tuning& tuning, bool deterministic,
          cudaStream_t stream)
      : library_(std::move(library)),
        tuning_(tuning),
        deterministic_(deterministic),
        stream_(stream) {}

  // For the rows of a step, it chooses and loads every algorithm now. Equal
  // products, as a model's layers have, share them.
  absl::StatusOr<std::unique_ptr<Kernel>> Prepare(const MatMulOp& op,
                                                  Workspace workspace);

  // Both ops in one kernel, or null if none fits them. It is also null if
  // deterministic, because that kernel serves only few rows.
  absl::StatusOr<std::unique_ptr<Kernel>> PrepareGated(
      const MatMulOp& op, const ElementwiseOp& gate, Workspace workspace);

  // For the matmuls of all experts.
  absl::StatusOr<std::unique_ptr<Kernel>> Prepare(const GroupedMatMulOp& op);

 private:
  absl::StatusOr<std::unique_ptr<Kernel>> PrepareDenseOp(const MatMulOp& op,
                                                         Workspace workspace);
  absl::StatusOr<std::unique_ptr<Kernel>> PrepareFixed(const MatMulOp& op,
                                                       Workspace workspace);

  CublasLt library_;
  Tuning tuning_;
  bool deterministic_;
  cudaStream_t stream_;
  // By the problem at its most rows, and the workspace's size.
  std::map<std::pair<MatMulProblem, int64_t>,
           std::shared_ptr<const AlgorithmTable>>
      tables_;
};

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_MATMUL_MATMUL_H_
