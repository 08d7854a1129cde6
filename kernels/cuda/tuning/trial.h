// Checks and times the candidates of one entry.

#ifndef TENON_KERNELS_CUDA_TUNING_TRIAL_H_
#define TENON_KERNELS_CUDA_TUNING_TRIAL_H_

#include <cstddef>
#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/cuda/tuning/entries.h"
#include "kernels/cuda/tuning/tuning.h"

namespace tenon::kernels::cuda {

// Microseconds for one layer, by workload and then by candidate.
using Timings = std::vector<std::vector<double>>;

// Each candidate must pass the entry's conformance cases, and on every workload
// must give the outputs of --deterministic, whose attention and dense matmuls
// are other kernels. The first failure is returned.
//
// It calls announce(i) before each piece of work that candidate i answers for,
// and announce(kNoCandidate) before the rest, so that a crash can be blamed.
inline constexpr int kNoCandidate = -1;
absl::StatusOr<Timings> RunTrial(const Entry& entry,
                                 const std::vector<Tuning>& candidates,
                                 const std::function<void(int)>& announce);

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_TUNING_TRIAL_H_
