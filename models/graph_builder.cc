#include "models/graph_builder.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "common/ir.h"
#include "common/shape.h"
#include "common/status.h"

namespace tenon::models {
namespace {

// What calls return after an error. It has no dimensions.
constexpr Value kNoValue{-1};

}  // namespace

Value GraphBuilder::TokenIds() {
  return StepInput("token_ids", ir::STEP_INPUT_TOKEN_IDS, kTokensSymbol);
}

Value GraphBuilder::Positions() {
  return StepInput("positions", ir::STEP_INPUT_POSITIONS, kTokensSymbol);
}

Value GraphBuilder::OutputRows() {
  return StepInput("output_rows", ir::STEP_INPUT_OUTPUT_ROWS, kOutputsSymbol);
}

Value GraphBuilder::Weight(std::string_view name,
                           absl::Span<const int64_t> shape) {
  absl::StatusOr<ir::StoredTensor> stored =
      weights_.Find(StoredName(name), shape);
  status_.Update(stored.status());
  if (!stored.ok()) return kNoValue;
  ir::Value value;
  value.set_name(name);
  value.set_dtype(stored->dtype());
  for (const int64_t size : shape) *value.add_shape() = FixedDim(size);
  *value.mutable_weight() = *std::move(stored);
  return Push(std::move(value));
}

Value GraphBuilder::Literal(std::string_view name,
                            absl::Span<const float> values) {
  ir::Value value;
  value.set_name(name);
  value.set_dtype(ir::DTYPE_F32);
  *value.add_shape() = FixedDim(values.size());
  value.mutable_literal()->mutable_values()->Add(values.begin(), values.end());
  return Push(std::move(value));
}

GraphBuilder::WeightPair GraphBuilder::TiedWeights(
    std::string_view first, std::string_view second,
    absl::Span<const int64_t> shape, bool tied) {
  if (!tied || weights_.Differ(StoredName(first), StoredName(second))) {
    return {Weight(first, shape), Weight(second, shape)};
  }
  const bool only_second =
      !weights_.Has(StoredName(first)) && weights_.Has(StoredName(second));
  const Value both = Weight(only_second ? second : first, shape);
  return {both, both};
}

Value GraphBuilder::Embed(Value table, Value ids) {
  ir::Node node;
  node.mutable_embed();
  return Emit("embed", std::move(node), {table, ids},
              IsMatrix(table) && Get(ids).has_step_input(), Rows(ids),
              {Width(table)})[0];
}

Value GraphBuilder::GatherRows(Value x, Value indices) {
  ir::Node node;
  node.mutable_gather_rows();
  return Emit("gather_rows", std::move(node), {x, indices},
              IsMatrix(x) && Get(indices).has_step_input(), Rows(indices),
              {Width(x)})[0];
}

Value GraphBuilder::RmsNorm(Value x, Value scale, float epsilon) {
  return Norm(ir::Norm::KIND_RMS, epsilon, {x, scale});
}

Value GraphBuilder::LayerNorm(Value x, Value scale, Value bias, float epsilon) {
  return Norm(ir::Norm::KIND_LAYER, epsilon, {x, scale, bias});
}

Value GraphBuilder::MatMul(Value a, Value b, bool transpose_b) {
  ir::Node node;
  node.mutable_mat_mul()->set_transpose_b(transpose_b);
  int64_t k = Rows(b).factor();
  int64_t n = Width(b);
  if (transpose_b) std::swap(k, n);
  return Emit("mat_mul", std::move(node), {a, b},
              IsMatrix(a) && IsMatrix(b) && IsFixed(Rows(b)) && Width(a) == k,
              Rows(a), {n})[0];
}

Value GraphBuilder::Add(Value a, Value b) {
  ir::Node node;
  node.mutable_add();
  return Combine("add", std::move(node), a, b);
}

Value GraphBuilder::Multiply(Value a, Value b) {
  ir::Node node;
  node.mutable_multiply();
  return Combine("multiply", std::move(node), a, b);
}

Value GraphBuilder::Activate(Value x, const ir::Activation& activation) {
  ir::Node node;
  *node.mutable_activation() = activation;
  return Emit("activation", std::move(node), {x}, IsMatrix(x), Rows(x),
              {Width(x)})[0];
}

std::vector<Value> GraphBuilder::SplitColumns(
    Value x, absl::Span<const int64_t> widths) {
  ir::Node node;
  node.mutable_split_columns();
  const int64_t total = std::reduce(widths.begin(), widths.end());
  return Emit("split_columns", std::move(node), {x},
              IsMatrix(x) && Width(x) == total, Rows(x), widths);
}

Value GraphBuilder::RotaryTable(Value positions, Value inverse_frequencies) {
  ir::Node node;
  node.mutable_rotary_table();
  const int64_t half = Width(inverse_frequencies);
  return Emit(
      "rotary_table", std::move(node), {positions, inverse_frequencies},
      Get(positions).has_step_input() && IsVector(inverse_frequencies, half),
      Rows(positions), {2 * half})[0];
}

Value GraphBuilder::Attention(Value q, Value k, Value v,
                              std::optional<Value> rotary_table,
                              const ir::Attention& attention) {
  ir::Node node;
  *node.mutable_attention() = attention;
  const auto has_heads = [&](Value x, int64_t heads) {
    return IsMatrix(x) && SameDim(Rows(x), Rows(q)) &&
           Width(x) == heads * attention.head_size();
  };
  std::vector<Value> inputs = {q, k, v};
  if (rotary_table) inputs.push_back(*rotary_table);
  return Emit("attention", std::move(node), inputs,
              has_heads(q, attention.num_heads()) &&
                  has_heads(k, attention.num_kv_heads()) &&
                  has_heads(v, attention.num_kv_heads()) &&
                  (!rotary_table || has_heads(*rotary_table, 1)),
              Rows(q), {Width(q)})[0];
}

int64_t GraphBuilder::Width(Value x) const {
  const Shape& shape = Get(x).shape();
  return shape.empty() ? 0 : shape.rbegin()->factor();
}

absl::StatusOr<ir::Graph> GraphBuilder::Finish(Value logits,
                                               int64_t max_positions) && {
  TENON_RETURN_IF_ERROR(status_);
  ir::Value& value = *graph_.mutable_values(static_cast<int>(logits));
  value.set_name("logits");
  value.set_dtype(ir::DTYPE_F32);
  graph_.add_outputs(static_cast<int>(logits));
  graph_.set_max_positions(max_positions);
  return std::move(graph_);
}

const ir::Value& GraphBuilder::Get(Value value) const {
  return value == kNoValue ? ir::Value::default_instance()
                           : graph_.values(static_cast<int>(value));
}

const ir::Dim& GraphBuilder::Rows(Value x) const {
  const Shape& shape = Get(x).shape();
  return shape.empty() ? ir::Dim::default_instance() : shape[0];
}

bool GraphBuilder::IsVector(Value x, int64_t size) const {
  return Get(x).shape_size() == 1 && SameDim(Rows(x), FixedDim(size));
}

std::string_view GraphBuilder::StoredName(std::string_view name) const {
  const std::string_view bare = absl::StripPrefix(name, base_prefix_);
  return !weights_.Has(name) && weights_.Has(bare) ? bare : name;
}

Value GraphBuilder::Push(ir::Value value) {
  if (!ok()) return kNoValue;
  *graph_.add_values() = std::move(value);
  return Value{graph_.values_size() - 1};
}

Value GraphBuilder::StepInput(std::string_view name, ir::StepInput input,
                              std::string_view symbol) {
  ir::Value value;
  value.set_name(name);
  value.set_dtype(ir::DTYPE_I32);
  *value.add_shape() = SymbolicDim(symbol);
  value.set_step_input(input);
  return Push(std::move(value));
}

Value GraphBuilder::Norm(ir::Norm::Kind kind, float epsilon,
                         const std::vector<Value>& inputs) {
  ir::Node node;
  node.mutable_norm()->set_kind(kind);
  node.mutable_norm()->set_epsilon(epsilon);
  const Value x = inputs.front();
  const bool vectors_fit =
      std::all_of(inputs.begin() + 1, inputs.end(),
                  [&](Value vector) { return IsVector(vector, Width(x)); });
  return Emit("norm", std::move(node), inputs, IsMatrix(x) && vectors_fit,
              Rows(x), {Width(x)})[0];
}

Value GraphBuilder::Combine(std::string_view op, ir::Node node, Value a,
                            Value b) {
  const auto [matrix, other] = IsMatrix(a) ? std::pair(a, b) : std::pair(b, a);
  return Emit(op, std::move(node), {a, b},
              IsMatrix(matrix) && (IsVector(other, Width(matrix)) ||
                                   SameShape(Get(a).shape(), Get(b).shape())),
              Rows(matrix), {Width(matrix)})[0];
}

std::vector<Value> GraphBuilder::Emit(std::string_view op, ir::Node node,
                                      const std::vector<Value>& inputs,
                                      bool shapes_fit, const ir::Dim& rows,
                                      absl::Span<const int64_t> widths) {
  if (ok() && !shapes_fit) {
    const auto describe = [this](std::string* text, Value input) {
      absl::StrAppend(text, "'", Get(input).name(), "' ",
                      ToString(Get(input).shape()));
    };
    status_ = InvalidArgument(op, " cannot take ",
                              absl::StrJoin(inputs, " and ", describe));
  }
  std::vector<Value> results(widths.size(), kNoValue);
  if (!ok()) return results;

  for (const Value input : inputs) node.add_inputs(static_cast<int>(input));
  for (size_t i = 0; i < widths.size(); ++i) {
    ir::Value value;
    value.set_name(absl::StrCat(op, ".", graph_.values_size()));
    if (node.has_rotary_table()) value.set_dtype(ir::DTYPE_F32);
    *value.mutable_shape() = MakeShape({rows, FixedDim(widths[i])});
    results[i] = Push(std::move(value));
    node.add_outputs(static_cast<int>(results[i]));
  }
  *graph_.add_nodes() = std::move(node);
  return results;
}

}  // namespace tenon::models
