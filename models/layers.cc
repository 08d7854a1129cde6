#include "models/layers.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/ir.h"
#include "models/config.h"
#include "models/graph_builder.h"

namespace tenon::models {

Value Linear(GraphBuilder& g, Value x, const std::string& name, int64_t outputs,
             bool has_bias) {
  x = g.MatMul(x, g.Weight(name + ".weight", {outputs, g.Width(x)}),
               /*transpose_b=*/true);
  return has_bias ? g.Add(x, g.Weight(name + ".bias", {outputs})) : x;
}

Value Conv1D(GraphBuilder& g, Value x, const std::string& name,
             int64_t outputs) {
  x = g.MatMul(x, g.Weight(name + ".weight", {g.Width(x), outputs}),
               /*transpose_b=*/false);
  return g.Add(x, g.Weight(name + ".bias", {outputs}));
}

Value RmsNorm(GraphBuilder& g, Value x, const std::string& name,
              float epsilon) {
  return g.RmsNorm(x, g.Weight(name + ".weight", {g.Width(x)}), epsilon);
}

Value LayerNorm(GraphBuilder& g, Value x, const std::string& name,
                float epsilon) {
  const Value scale = g.Weight(name + ".weight", {g.Width(x)});
  return g.LayerNorm(x, scale, g.Weight(name + ".bias", {g.Width(x)}), epsilon);
}

ir::Activation ReadActivation(Config& config, std::string_view key,
                              const std::string& fallback) {
  static constexpr std::pair<std::string_view, ir::Activation::Kind> kKinds[] =
      {
          {"gelu", ir::Activation::KIND_GELU_ERF},
          {"gelu_python", ir::Activation::KIND_GELU_ERF},
          {"gelu_accurate", ir::Activation::KIND_GELU_TANH},
          {"gelu_fast", ir::Activation::KIND_GELU_TANH},
          {"gelu_new", ir::Activation::KIND_GELU_TANH},
          {"gelu_python_tanh", ir::Activation::KIND_GELU_TANH},
          {"gelu_pytorch_tanh", ir::Activation::KIND_GELU_TANH},
          {"relu", ir::Activation::KIND_RELU},
          {"silu", ir::Activation::KIND_SWISH},
          {"swish", ir::Activation::KIND_SWISH},
      };
  const std::string name = config.Text(key, fallback);
  ir::Activation activation;
  for (const auto& [known, kind] : kKinds) {
    if (name != known) continue;
    activation.set_kind(kind);
    return activation;
  }
  config.Refuse(key, absl::StrCat("is '", name, "', which is not supported"));
  return activation;
}

}  // namespace tenon::models
