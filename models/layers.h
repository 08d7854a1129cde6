// The PyTorch modules that architectures share. `name` is a module's path in
// the checkpoint, to which ".weight" and ".bias" are added.

#ifndef TENON_MODELS_LAYERS_H_
#define TENON_MODELS_LAYERS_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "common/ir.h"
#include "models/config.h"
#include "models/graph_builder.h"

namespace tenon::models {

// Stores its weight as [outputs, inputs].
Value Linear(GraphBuilder& g, Value x, const std::string& name, int64_t outputs,
             bool has_bias);

// GPT-2's linear layer, which stores its weight as [inputs, outputs].
Value Conv1D(GraphBuilder& g, Value x, const std::string& name,
             int64_t outputs);

Value RmsNorm(GraphBuilder& g, Value x, const std::string& name, float epsilon);
Value LayerNorm(GraphBuilder& g, Value x, const std::string& name,
                float epsilon);

// Reads a field that holds one of transformers' names for an activation.
ir::Activation ReadActivation(Config& config, std::string_view key,
                              const std::string& fallback);

}  // namespace tenon::models

#endif  // TENON_MODELS_LAYERS_H_
