#ifndef TENON_MODELS_ARCHITECTURES_H_
#define TENON_MODELS_ARCHITECTURES_H_

#include "absl/status/statusor.h"
#include "common/ir.h"
#include "models/config.h"
#include "models/weight_source.h"

namespace tenon::models {

using BuildFunction = absl::StatusOr<ir::Graph> (*)(Config&,
                                                    const WeightSource&);

// Returns the function that builds the graph which `config` describes. Refuses,
// by name, an unknown architecture and the fields that none supports.
absl::StatusOr<BuildFunction> FindArchitecture(Config& config);

}  // namespace tenon::models

#endif  // TENON_MODELS_ARCHITECTURES_H_
