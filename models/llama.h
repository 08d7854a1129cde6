#ifndef TENON_MODELS_LLAMA_H_
#define TENON_MODELS_LLAMA_H_

#include "absl/status/statusor.h"
#include "common/ir.h"
#include "models/config.h"
#include "models/task.h"
#include "models/weight_source.h"

namespace tenon::models {

absl::StatusOr<ir::Graph> BuildLlama(Config& config,
                                     const WeightSource& weights,
                                     const Task& task);

}  // namespace tenon::models

#endif  // TENON_MODELS_LLAMA_H_
