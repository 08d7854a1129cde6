// The entries of the table: what the sweep tries for each, and on what work.

#ifndef TENON_KERNELS_CUDA_TUNING_ENTRIES_H_
#define TENON_KERNELS_CUDA_TUNING_ENTRIES_H_

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/cuda/tuning/tuning.h"
#include "kernels/cuda/tuning/workloads.h"

namespace tenon::kernels::cuda {

struct Entry {
  enum class Scope { kEveryCard, kHopper, kDeterministic };

  // That of a field of Tuning.
  std::string name;
  // The field's value, as C++.
  std::function<std::string(const Tuning&)> text_of;
  // `tuning`, and then `tuning` with each other candidate in the field.
  std::function<std::vector<Tuning>(const Tuning& tuning)> candidates_from;
  // Each candidate must pass the conformance cases whose names start with one
  // of these.
  std::vector<std::string> cases;
  std::vector<Workload> workloads;
  // Where it has an effect.
  Scope scope = Scope::kEveryCard;
  // Sets other fields for the trial alone, so that its kernel gets the work
  // whatever they hold.
  std::function<void(Tuning&)> route;
};

// One for each field of Tuning, in their order, which has the tiles first.
std::vector<Entry> AllEntries();

// The text of table.h.
std::string TableText(const Tuning& tuning, std::string_view card);
// The reverse. It takes only values that the sweep can try.
absl::StatusOr<Tuning> ParseTable(std::string_view text);

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_TUNING_ENTRIES_H_
