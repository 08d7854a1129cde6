// Chooses the table's entries on a card, one after another. docs/cuda.md gives
// the method.

#ifndef TENON_KERNELS_CUDA_TUNING_SWEEP_H_
#define TENON_KERNELS_CUDA_TUNING_SWEEP_H_

#include <cstddef>
#include <ostream>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/cuda/tuning/trial.h"

namespace tenon::kernels::cuda {

// For each candidate, the geometric mean of its times over the first's.
std::vector<double> RelativeTimes(const Timings& timings);

// The fastest, but the first unless it loses by more than noise would explain.
size_t Winner(const std::vector<double>& relative_times);

struct SweepOptions {
  // The sweep starts from this file if it exists, or else from the build's
  // table. It writes it after each entry, so a sweep that is cut off can go on
  // later.
  std::string table_path;
  // Names of entries, or none for all.
  std::vector<std::string> entries;
  // After this long in one check, a candidate counts as hung.
  unsigned seconds = 20;
};

// A candidate that is wrong, crashes or hangs is reported and left out. Returns
// the number of those, and of the entries that could not be timed. The calling
// process must suit RunInChild.
absl::StatusOr<int> Sweep(const SweepOptions& options, std::ostream& report);

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_TUNING_SWEEP_H_
