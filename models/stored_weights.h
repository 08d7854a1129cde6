#ifndef TENON_MODELS_STORED_WEIGHTS_H_
#define TENON_MODELS_STORED_WEIGHTS_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "models/weight_source.h"

namespace tenon::models {

// Maps and validates the safetensors files in `folder`, an absolute path.
absl::StatusOr<std::unique_ptr<WeightSource>> OpenStoredWeights(
    const std::string& folder);

}  // namespace tenon::models

#endif  // TENON_MODELS_STORED_WEIGHTS_H_
