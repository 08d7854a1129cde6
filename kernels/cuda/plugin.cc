#include "kernels/api/plugin.h"

#include <cstdlib>
#include <memory>
#include <string_view>

#include "kernels/cuda/cuda_backend.h"
#include "kernels/cuda/tuning/table.h"

void TenonCreateBackend(
    bool deterministic,
    absl::StatusOr<std::unique_ptr<tenon::kernels::Backend>>* backend) {
  namespace cuda = tenon::kernels::cuda;
  cuda::Tuning tuning = cuda::kTuned;
  // To compare the two prefill kernels, or to rule one out, with no new build.
  const char* flashinfer = std::getenv("TENON_FLASHINFER");
  if (flashinfer != nullptr && std::string_view(flashinfer) == "0")
    tuning.hopper_min_tokens = 0;
  *backend = cuda::CreateCudaBackend(deterministic, tuning);
}
