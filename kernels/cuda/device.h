#ifndef TENON_KERNELS_CUDA_DEVICE_H_
#define TENON_KERNELS_CUDA_DEVICE_H_

#include <cuda_runtime_api.h>

#include "absl/status/statusor.h"

namespace tenon::kernels::cuda {

// Starts CUDA on the first visible GPU, which is the one that every thread uses
// by default. Unavailable, with the reason and the remedy, if it cannot serve.
absl::StatusOr<cudaDeviceProp> OpenDevice();

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_DEVICE_H_
