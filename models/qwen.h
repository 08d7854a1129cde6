#ifndef TENON_MODELS_QWEN_H_
#define TENON_MODELS_QWEN_H_

#include "absl/status/statusor.h"
#include "common/ir.h"
#include "models/config.h"
#include "models/task.h"
#include "models/weight_source.h"

namespace tenon::models {

// Also Qwen2.5.
absl::StatusOr<ir::Graph> BuildQwen2(Config& config,
                                     const WeightSource& weights,
                                     const Task& task);

absl::StatusOr<ir::Graph> BuildQwen3(Config& config,
                                     const WeightSource& weights,
                                     const Task& task);

}  // namespace tenon::models

#endif  // TENON_MODELS_QWEN_H_
