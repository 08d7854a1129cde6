#include "models/llama.h"

#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/ir.h"
#include "common/status.h"
#include "models/config.h"
#include "models/graph_builder.h"
#include "models/layers.h"
#include "models/rope.h"
#include "models/weight_source.h"

namespace tenon::models {
namespace {

struct Llama {
  int64_t vocabulary;
  int64_t max_positions;
  int64_t layers;
  int64_t width;
  int64_t mlp_width;
  ir::Attention attention;
  std::vector<float> inverse_frequencies;
  ir::Activation activation;
  float epsilon;
  bool attention_bias;
  bool mlp_bias;
  bool tied;
};

ir::Attention ReadAttention(Config& config, int64_t width) {
  const int64_t heads = config.Size("num_attention_heads", 32);
  const int64_t kv_heads = config.Size("num_key_value_heads", heads);
  const int64_t head_size = config.Size("head_dim", width / heads);
  if (heads % kv_heads != 0) {
    config.Refuse("num_key_value_heads", "does not divide num_attention_heads");
  }
  if (head_size == 0 || head_size % 2 != 0) {
    config.Refuse("head_dim", absl::StrCat("is ", head_size,
                                           ", but must be positive and even"));
  }
  ir::Attention attention;
  attention.set_num_heads(heads);
  attention.set_num_kv_heads(kv_heads);
  attention.set_head_size(head_size);
  attention.set_scale(1 / std::sqrt(head_size));
  return attention;
}

// The fallbacks are those of transformers.
Llama ReadLlama(Config& config) {
  const int64_t width = config.Size("hidden_size", 4096);
  const int64_t max_positions = config.Size("max_position_embeddings", 2048);
  const ir::Attention attention = ReadAttention(config, width);
  if (config.Flag("use_sliding_window", true) &&
      config.Size("sliding_window", max_positions) < max_positions) {
    config.Refuse("sliding_window", "is not supported");
  }
  return {
      .vocabulary = config.Size("vocab_size", 32000),
      .max_positions = max_positions,
      .layers = config.Size("num_hidden_layers", 32),
      .width = width,
      .mlp_width = config.Size("intermediate_size", 11008),
      .attention = attention,
      .inverse_frequencies =
          ReadInverseFrequencies(config, attention.head_size(), max_positions),
      .activation = ReadActivation(config, "hidden_act", "silu"),
      .epsilon = static_cast<float>(config.Number("rms_norm_eps", 1e-6)),
      .attention_bias = config.Flag("attention_bias", false),
      .mlp_bias = config.Flag("mlp_bias", false),
      .tied = config.Flag("tie_word_embeddings", false),
  };
}

Value SelfAttention(GraphBuilder& g, Value x, Value rotary_table,
                    const std::string& name, const Llama& model) {
  const ir::Attention& attention = model.attention;
  const auto project = [&](const char* part, int64_t heads) {
    return Linear(g, x, name + part, heads * attention.head_size(),
                  model.attention_bias);
  };
  const Value q = project(".q_proj", attention.num_heads());
  const Value k = project(".k_proj", attention.num_kv_heads());
  const Value v = project(".v_proj", attention.num_kv_heads());
  return Linear(g, g.Attention(q, k, v, rotary_table, attention),
                name + ".o_proj", model.width, model.attention_bias);
}

Value GatedMlp(GraphBuilder& g, Value x, const std::string& name,
               const Llama& model) {
  const Value gate =
      Linear(g, x, name + ".gate_proj", model.mlp_width, model.mlp_bias);
  const Value up =
      Linear(g, x, name + ".up_proj", model.mlp_width, model.mlp_bias);
  return Linear(g, g.Multiply(g.Activate(gate, model.activation), up),
                name + ".down_proj", model.width, model.mlp_bias);
}

}  // namespace

absl::StatusOr<ir::Graph> BuildLlama(Config& config,
                                     const WeightSource& weights) {
  const Llama model = ReadLlama(config);
  TENON_RETURN_IF_ERROR(config.status());

  GraphBuilder g(weights, "model.");
  const auto [embedding, head] =
      g.TiedWeights("model.embed_tokens.weight", "lm_head.weight",
                    {model.vocabulary, model.width}, model.tied);
  const Value frequencies =
      g.Literal("inverse_frequencies", model.inverse_frequencies);
  const Value rotary_table = g.RotaryTable(g.Positions(), frequencies);
  Value x = g.Embed(embedding, g.TokenIds());
  for (int i = 0; i < model.layers && g.ok(); ++i) {
    const std::string layer = absl::StrCat("model.layers.", i);
    Value h = RmsNorm(g, x, layer + ".input_layernorm", model.epsilon);
    x = g.Add(x,
              SelfAttention(g, h, rotary_table, layer + ".self_attn", model));
    h = RmsNorm(g, x, layer + ".post_attention_layernorm", model.epsilon);
    x = g.Add(x, GatedMlp(g, h, layer + ".mlp", model));
  }
  x = g.GatherRows(x, g.OutputRows());
  x = RmsNorm(g, x, "model.norm", model.epsilon);
  const Value logits = g.MatMul(x, head, /*transpose_b=*/true);
  return std::move(g).Finish(logits, model.max_positions);
}

}  // namespace tenon::models
