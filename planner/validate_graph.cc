#include "planner/validate_graph.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string_view>
#include <vector>

#include "common/dtype.h"
#include "common/ir.h"
#include "common/shape.h"
#include "common/status.h"

namespace tenon::planner {
namespace {

// What a value can be used as.
enum class Role {
  kUndefined,
  kWeightMatrix,
  kVector,
  kTokenIds,
  kPositions,
  kOutputRows,
  kActivation,
  kRotaryTable,
  kLogits,
};
using enum Role;

bool IsSize(const ir::Dim& dim) {
  return IsFixed(dim) && dim.factor() >= 1 &&
         dim.factor() <= std::numeric_limits<int32_t>::max();
}

absl::Status ExpectShape(const ir::Value& value,
                         std::initializer_list<ir::Dim> dims) {
  if (std::ranges::equal(value.shape(), dims, SameDim)) return absl::OkStatus();
  return InvalidArgument("'", value.name(), "' has the shape ",
                         ToString(value.shape()), " instead of ",
                         ToString(MakeShape(dims)));
}

absl::StatusOr<Role> RoleOfWeight(const ir::Value& value) {
  const ir::StoredTensor& stored = value.weight();
  TENON_ASSIGN_OR_RETURN(const DType dtype, FromProto(stored.dtype()));
  if (!IsFloat(dtype) || value.dtype() != stored.dtype()) {
    return InvalidArgument("a weight has its stored, floating-point type");
  }
  const int rank = value.shape_size();
  if (rank < 1 || rank > 2 || !std::ranges::all_of(value.shape(), IsSize) ||
      !std::ranges::equal(value.shape(), stored.shape(), {},
                          &ir::Dim::factor)) {
    return InvalidArgument("a weight has its stored shape, of rank 1 or 2");
  }
  if (stored.offset() < 0) return InvalidArgument("its offset is negative");
  return rank == 1 ? kVector : kWeightMatrix;
}

absl::StatusOr<Role> RoleOfStepInput(const ir::Value& value) {
  if (value.dtype() != ir::DTYPE_I32) {
    return InvalidArgument("a step input is int32");
  }
  const bool per_output = value.step_input() == ir::STEP_INPUT_OUTPUT_ROWS;
  TENON_RETURN_IF_ERROR(ExpectShape(
      value, {SymbolicDim(per_output ? kOutputsSymbol : kTokensSymbol)}));
  if (per_output) return kOutputRows;
  if (value.step_input() == ir::STEP_INPUT_TOKEN_IDS) return kTokenIds;
  if (value.step_input() == ir::STEP_INPUT_POSITIONS) return kPositions;
  return InvalidArgument("unknown step input ", value.step_input());
}

// kUndefined for a value that a node has yet to define.
absl::StatusOr<Role> InitialRole(const ir::Value& value) {
  if (value.has_weight()) return RoleOfWeight(value);
  if (value.has_step_input()) return RoleOfStepInput(value);
  if (value.has_literal()) {
    const int size = value.literal().values_size();
    if (value.dtype() != ir::DTYPE_F32 || size == 0) {
      return InvalidArgument("a literal is float32 and not empty");
    }
    TENON_RETURN_IF_ERROR(ExpectShape(value, {FixedDim(size)}));
    return kVector;
  }
  if (value.shape_size() != 2 || !IsSize(value.shape(1))) {
    return InvalidArgument("the shape ", ToString(value.shape()),
                           " is not that of a matrix with a fixed width");
  }
  return kUndefined;
}

class Validator {
 public:
  explicit Validator(const ir::Graph& graph) : graph_(graph) {}

  absl::Status Run() {
    for (const ir::Value& value : graph_.values()) {
      const absl::StatusOr<Role> role = InitialRole(value);
      TENON_RETURN_IF_ERROR(
          WithContext(role.status(), "value '", value.name(), "'"));
      roles_.push_back(*role);
    }
    if (graph_.outputs_size() != 1 || !Exists(graph_.outputs(0)) ||
        roles_[graph_.outputs(0)] != kUndefined) {
      return InvalidArgument("it needs one output, the result of a node");
    }
    for (int i = 0; i < graph_.nodes_size(); ++i) {
      node_ = &graph_.nodes(i);
      TENON_RETURN_IF_ERROR(WithContext(CheckNode(), "node ", i));
    }
    if (roles_[graph_.outputs(0)] != kLogits) {
      return InvalidArgument("no node computes its logits");
    }
    return ExpectShape(logits(),
                       {SymbolicDim(kOutputsSymbol), logits().shape(1)});
  }

 private:
  bool Exists(int value) const {
    return value >= 0 && value < graph_.values_size();
  }
  const ir::Value& logits() const { return graph_.values(graph_.outputs(0)); }
  const ir::Value& Input(int i) const {
    return graph_.values(node_->inputs(i));
  }
  const ir::Value& Output() const { return graph_.values(node_->outputs(0)); }

  bool Takes(std::initializer_list<Role> roles) const {
    return std::ranges::equal(node_->inputs(), roles, {},
                              [this](int value) { return roles_[value]; });
  }

  absl::Status CheckNode() {
    for (const int value : node_->inputs()) {
      if (!Exists(value) || roles_[value] == kUndefined) {
        return InvalidArgument("it reads value ", value,
                               ", which is not defined before it");
      }
    }
    if (node_->outputs().empty() ||
        (node_->outputs_size() > 1 && !node_->has_split_columns())) {
      return InvalidArgument("it has ", node_->outputs_size(), " outputs");
    }
    for (const int value : node_->outputs()) {
      TENON_RETURN_IF_ERROR(Define(value));
    }
    return CheckOperator();
  }

  absl::Status Define(int value) {
    if (!Exists(value) || roles_[value] != kUndefined) {
      return InvalidArgument("it writes value ", value,
                             ", which is missing or already defined");
    }
    Role role = value == graph_.outputs(0) ? kLogits : kActivation;
    if (node_->has_rotary_table()) role = kRotaryTable;
    const ir::DType dtype = graph_.values(value).dtype();
    if (dtype != ir::DTYPE_UNSPECIFIED &&
        (role == kActivation || dtype != ir::DTYPE_F32)) {
      return InvalidArgument("the type of '", graph_.values(value).name(),
                             "' is for the planner to choose");
    }
    roles_[value] = role;
    return absl::OkStatus();
  }

  absl::Status CheckOperator() const {
    switch (node_->op_case()) {
      case ir::Node::kEmbed:
        return CheckEmbed();
      case ir::Node::kGatherRows:
        return CheckGatherRows();
      case ir::Node::kNorm:
        return CheckNorm(node_->norm());
      case ir::Node::kMatMul:
        return CheckMatMul(node_->mat_mul());
      case ir::Node::kAdd:
      case ir::Node::kMultiply:
        return CheckBinary();
      case ir::Node::kActivation:
        return CheckActivation(node_->activation());
      case ir::Node::kSplitColumns:
        return CheckSplitColumns();
      case ir::Node::kRotaryTable:
        return CheckRotaryTable();
      case ir::Node::kAttention:
        return CheckAttention(node_->attention());
      case ir::Node::kPool:
      case ir::Node::kPositionsAfterPadding:
      case ir::Node::kCall:
      case ir::Node::OP_NOT_SET:
        break;
    }
    return InvalidArgument("its operator is unknown");
  }

  absl::Status CheckEmbed() const {
    const bool of_tokens = Takes({kWeightMatrix, kTokenIds});
    if (!of_tokens && !Takes({kWeightMatrix, kPositions})) {
      return InvalidArgument(
          "embed takes a weight, and token ids or positions");
    }
    const int64_t entries =
        of_tokens ? logits().shape(1).factor() : graph_.max_positions();
    if (Input(0).shape(0).factor() < entries) {
      return InvalidArgument("the table '", Input(0).name(),
                             "' has fewer than ", entries, " entries");
    }
    return ExpectShape(Output(), {Input(1).shape(0), Input(0).shape(1)});
  }

  absl::Status CheckGatherRows() const {
    if (!Takes({kActivation, kOutputRows})) {
      return InvalidArgument("gather_rows takes a matrix and the output rows");
    }
    const ir::Dim& width = Input(0).shape(1);
    TENON_RETURN_IF_ERROR(
        ExpectShape(Input(0), {SymbolicDim(kTokensSymbol), width}));
    return ExpectShape(Output(), {Input(1).shape(0), width});
  }

  absl::Status CheckNorm(const ir::Norm& norm) const {
    if (!Takes({kActivation, kVector}) &&
        !Takes({kActivation, kVector, kVector})) {
      return InvalidArgument("norm takes a matrix and one or two vectors");
    }
    if ((norm.kind() != ir::Norm::KIND_RMS &&
         norm.kind() != ir::Norm::KIND_LAYER) ||
        !std::isfinite(norm.epsilon()) || norm.epsilon() < 0) {
      return InvalidArgument("the kind or the epsilon of the norm is invalid");
    }
    for (int i = 1; i < node_->inputs_size(); ++i) {
      TENON_RETURN_IF_ERROR(ExpectShape(Input(i), {Input(0).shape(1)}));
    }
    return ExpectShapeOf(Input(0));
  }

  absl::Status CheckMatMul(const ir::MatMul& mat_mul) const {
    if (!Takes({kActivation, kWeightMatrix})) {
      return InvalidArgument("mat_mul takes a matrix and a weight matrix");
    }
    const ir::Dim& k = Input(0).shape(1);
    const ir::Dim& n = Output().shape(1);
    TENON_RETURN_IF_ERROR(mat_mul.transpose_b()
                              ? ExpectShape(Input(1), {n, k})
                              : ExpectShape(Input(1), {k, n}));
    return ExpectShape(Output(), {Input(0).shape(0), n});
  }

  absl::Status CheckBinary() const {
    if (!Takes({kActivation, kActivation}) && !Takes({kActivation, kVector}) &&
        !Takes({kVector, kActivation})) {
      return InvalidArgument("it takes two matrices, or a matrix and a vector");
    }
    for (const int i : {0, 1}) {
      TENON_RETURN_IF_ERROR(Input(i).shape_size() == 1
                                ? ExpectShape(Input(i), {Output().shape(1)})
                                : ExpectShapeOf(Input(i)));
    }
    return absl::OkStatus();
  }

  absl::Status CheckActivation(const ir::Activation& activation) const {
    if (!Takes({kActivation})) {
      return InvalidArgument("activation takes one matrix");
    }
    TENON_RETURN_IF_ERROR(FromProto(activation).status());
    if (!(activation.lower() <= activation.upper())) {
      return InvalidArgument("the lower bound is not below the upper bound");
    }
    return ExpectShapeOf(Input(0));
  }

  absl::Status CheckSplitColumns() const {
    if (!Takes({kActivation})) {
      return InvalidArgument("split_columns takes one matrix");
    }
    const ir::Dim& rows = Input(0).shape(0);
    int64_t width = 0;
    for (const int output : node_->outputs()) {
      const ir::Value& part = graph_.values(output);
      TENON_RETURN_IF_ERROR(ExpectShape(part, {rows, part.shape(1)}));
      width += part.shape(1).factor();
    }
    return ExpectShape(Input(0), {rows, FixedDim(width)});
  }

  absl::Status CheckRotaryTable() const {
    if (!Takes({kPositions, kVector})) {
      return InvalidArgument("rotary_table takes the positions and a vector");
    }
    return ExpectShape(Output(), {Input(0).shape(0),
                                  FixedDim(2 * Input(1).shape(0).factor())});
  }

  absl::Status CheckAttention(const ir::Attention& attention) const {
    const bool rotates =
        Takes({kActivation, kActivation, kActivation, kRotaryTable});
    if (!rotates && !Takes({kActivation, kActivation, kActivation})) {
      return InvalidArgument(
          "attention takes three matrices, and perhaps a rotary table");
    }
    const int64_t head_size = attention.head_size();
    if (head_size < 1 || attention.num_kv_heads() < 1 ||
        attention.num_heads() % attention.num_kv_heads() != 0 ||
        !std::isfinite(attention.scale())) {
      return InvalidArgument("the heads or the scale of attention are invalid");
    }
    const int64_t kv_width = attention.num_kv_heads() * head_size;
    const int64_t widths[] = {attention.num_heads() * head_size, kv_width,
                              kv_width, head_size};
    for (int i = 0; i < node_->inputs_size(); ++i) {
      TENON_RETURN_IF_ERROR(ExpectShape(
          Input(i), {SymbolicDim(kTokensSymbol), FixedDim(widths[i])}));
    }
    return ExpectShapeOf(Input(0));
  }

  absl::Status ExpectShapeOf(const ir::Value& matrix) const {
    return ExpectShape(Output(), {matrix.shape(0), matrix.shape(1)});
  }

  const ir::Graph& graph_;
  std::vector<Role> roles_;
  const ir::Node* node_ = nullptr;
};

}  // namespace

absl::Status ValidateGraph(const ir::Graph& graph) {
  if (!IsSize(FixedDim(graph.max_positions()))) {
    return InvalidArgument("invalid graph: max_positions is ",
                           graph.max_positions());
  }
  if (graph.nodes_size() > kMaxGraphNodes) {
    return InvalidArgument("invalid graph: it has more than ", kMaxGraphNodes,
                           " nodes");
  }
  return WithContext(Validator(graph).Run(), "invalid graph");
}

}  // namespace tenon::planner
