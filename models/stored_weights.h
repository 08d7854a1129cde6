#ifndef TENON_MODELS_STORED_WEIGHTS_H_
#define TENON_MODELS_STORED_WEIGHTS_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "models/weight_source.h"

namespace tenon::models {

// Maps and validates the safetensors files in `folder`, an absolute path.
// The tensors of each of `modules`, a folder inside it, are named
// "MODULE/TENSOR".
absl::StatusOr<std::unique_ptr<WeightSource>> OpenStoredWeights(
    const std::string& folder, const std::vector<std::string>& modules,
    int64_t max_header_bytes);

}  // namespace tenon::models

#endif  // TENON_MODELS_STORED_WEIGHTS_H_
