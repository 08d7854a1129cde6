// Which files of a checkpoint hold its weights.

#ifndef TENON_MODELS_WEIGHT_FILES_H_
#define TENON_MODELS_WEIGHT_FILES_H_

#include <set>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace tenon::models {

inline constexpr std::string_view kConfigFile = "config.json";
inline constexpr std::string_view kWeightsFile = "model.safetensors";
inline constexpr std::string_view kShardIndexFile =
    "model.safetensors.index.json";

// Paths relative to `folder`: model.safetensors; or else the shards that its
// index lists, which may be missing; or else its only .safetensors file.
absl::StatusOr<std::set<std::string>> ListWeightFiles(
    const std::string& folder);

// The error for a model whose weights are pickled, with the command that
// converts them. Loading a pickle can run any code. A folder has no `revision`.
absl::Status RefusePickles(std::string_view model,
                           std::string_view revision = "");

}  // namespace tenon::models

#endif  // TENON_MODELS_WEIGHT_FILES_H_
