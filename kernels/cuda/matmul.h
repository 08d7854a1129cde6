#ifndef TENON_KERNELS_CUDA_MATMUL_H_
#define TENON_KERNELS_CUDA_MATMUL_H_

#include <cuda_runtime_api.h>

#include <memory>

#include "absl/status/statusor.h"
#include "kernels/backend.h"
#include "kernels/cuda/cublas_lt.h"
#include "kernels/ops.h"

namespace tenon::kernels::cuda {

// A cuBLASLt product, followed by our own kernel for any bias or activation
// that the library cannot fuse. The algorithm is chosen for each number of
// rows. `library` and `stream` must outlive the kernel.
absl::StatusOr<std::unique_ptr<Kernel>> PrepareMatMul(const MatMulOp& op,
                                                      Workspace workspace,
                                                      CublasLt& library,
                                                      cudaStream_t stream);

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_MATMUL_H_
