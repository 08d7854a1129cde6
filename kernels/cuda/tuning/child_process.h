// Runs work on the card in a process of its own, because a fault of a kernel
// ruins its process, and a kernel that hangs can only be ended with it.

#ifndef TENON_KERNELS_CUDA_TUNING_CHILD_PROCESS_H_
#define TENON_KERNELS_CUDA_TUNING_CHILD_PROCESS_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"

namespace tenon::kernels::cuda {

struct ChildResult {
  // What the work returned, or Aborted if it crashed or ran out of time.
  absl::StatusOr<std::string> text;
  // The last one that it announced, or -1.
  int stage = -1;
};

// Each announcement of a stage gives the work another `seconds`. The calling
// process must have one thread, and must not have started CUDA.
ChildResult RunInChild(
    const std::function<absl::StatusOr<std::string>(
        const std::function<void(int stage)>& announce)>& work,
    unsigned seconds);

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_TUNING_CHILD_PROCESS_H_
