#ifndef TENON_KERNELS_CUDA_CUDA_BACKEND_H_
#define TENON_KERNELS_CUDA_CUDA_BACKEND_H_

#include <memory>

#include "absl/status/statusor.h"
#include "kernels/api/backend.h"
#include "kernels/cuda/tuning/table.h"

namespace tenon::kernels::cuda {

// A back end on the first visible GPU, or Unavailable and the reason. See
// BackendOptions for `deterministic`. An op fails to launch if `tuning` gives
// it a tile that the build lacks.
absl::StatusOr<std::unique_ptr<Backend>> CreateCudaBackend(
    bool deterministic, const Tuning& tuning = kTuned);

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_CUDA_BACKEND_H_
