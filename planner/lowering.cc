#include "planner/lowering.h"

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/dtype.h"
#include "common/ir.h"
#include "common/status.h"
#include "planner/draft.h"
#include "planner/graph_view.h"
#include "planner/matmul_fusion.h"
#include "planner/matmul_plan_builder.h"
#include "planner/tensor_table.h"

namespace tenon::planner {
namespace {

// Visits the nodes in order. A fused instruction may take the place of its
// first node only because the later ones add no inputs but weights.
class Lowering {
 public:
  Lowering(const GraphView& graph, const MatMulPlanBuilder& builder)
      : graph_(graph),
        builder_(builder),
        tensors_(graph, draft_),
        absorbed_(graph.num_nodes()) {}

  absl::StatusOr<Draft> Run() && {
    TENON_ASSIGN_OR_RETURN(const std::vector<MatMulGroup> groups,
                           GroupMatMuls(graph_, builder_));
    std::map<int, const MatMulGroup*> group_at;
    for (const MatMulGroup& group : groups) {
      group_at[group.chains.front().nodes.front()] = &group;
      for (const MatMulChain& chain : group.chains) {
        for (const int node : chain.nodes) absorbed_[node] = true;
      }
    }
    for (int i = 0; i < graph_.num_nodes(); ++i) {
      if (group_at.contains(i)) TENON_RETURN_IF_ERROR(EmitMatMul(*group_at[i]));
      if (!absorbed_[i]) EmitNode(i);
    }

    const int logits = tensors_.Of(graph_.logits());
    if (draft_.program.tensors(logits).dtype() != ir::DTYPE_F32) {
      return InvalidArgument("with ", NameOf(graph_.activation_dtype()),
                             " activations, the logits must come straight "
                             "from a matmul; use --dtype float32");
    }
    draft_.program.set_logits(logits);
    return std::move(draft_);
  }

 private:
  ir::Instruction& Add() { return *draft_.program.add_instructions(); }

  bool IsVector(int value) const {
    return graph_.value(value).shape_size() == 1;
  }
  int Operand(int value) {
    return IsVector(value) ? tensors_.Vector({value}, graph_.activation_dtype())
                           : tensors_.Of(value);
  }
  int Result(const ir::Node& node) {
    return tensors_.Define(node.outputs(0), graph_.activation_dtype());
  }

  void EmitNode(int index) {
    const ir::Node& node = graph_.node(index);
    switch (node.op_case()) {
      case ir::Node::kEmbed:
        return EmitEmbed(node);
      case ir::Node::kGatherRows:
        return EmitGatherRows(node);
      case ir::Node::kNorm:
        return EmitNorm(node, /*residual=*/nullptr);
      case ir::Node::kAdd:
      case ir::Node::kMultiply:
        return EmitBinary(index);
      case ir::Node::kActivation:
        return EmitActivation(node);
      case ir::Node::kSplitColumns:
        return tensors_.DefineViews(
            {node.outputs().begin(), node.outputs().end()},
            tensors_.Of(node.inputs(0)));
      case ir::Node::kRotaryTable:
        return EmitRotaryTable(node);
      case ir::Node::kAttention:
        return EmitAttention(node);
      case ir::Node::kMatMul:     // Always in a group.
      case ir::Node::kPool:
      case ir::Node::kPositionsAfterPadding:
      case ir::Node::kCall:
      case ir::Node::OP_NOT_SET:  // Never in a valid graph.
        return;
    }
  }

  absl::Status EmitMatMul(const MatMulGroup& group) {
    std::vector<TensorTable::MatrixPart> weights;
    std::vector<int> biases;
    std::vector<int> results;
    for (const MatMulChain& chain : group.chains) {
      const ir::MatMul& first = graph_.node(chain.nodes.front()).mat_mul();
      weights.emplace_back(chain.weight, !first.transpose_b());
      if (chain.bias) biases.push_back(*chain.bias);
      results.push_back(chain.result);
    }
    ir::MatMulInstruction& mat_mul = *Add().mutable_mat_mul();
    mat_mul.set_a(tensors_.Of(group.input));
    TENON_ASSIGN_OR_RETURN(
        *mat_mul.mutable_description(),
        DescribeGroup(graph_, builder_, group,
                      draft_.program.tensors(mat_mul.a()).row_stride()));
    const auto dtype = static_cast<DType>(mat_mul.description().d().dtype());
    mat_mul.set_b(tensors_.Matrix(weights));
    if (!biases.empty()) mat_mul.set_bias(tensors_.Vector(biases, dtype));
    mat_mul.set_d(tensors_.DefineJoined(results, dtype));
    return absl::OkStatus();
  }

  void EmitEmbed(const ir::Node& node) {
    ir::EmbedInstruction& embed = *Add().mutable_embed();
    embed.set_table(tensors_.Matrix({{node.inputs(0), false}}));
    embed.set_ids(tensors_.Of(node.inputs(1)));
    embed.set_output(Result(node));
  }

  void EmitGatherRows(const ir::Node& node) {
    ir::GatherRowsInstruction& gather = *Add().mutable_gather_rows();
    gather.set_input(tensors_.Of(node.inputs(0)));
    gather.set_indices(tensors_.Of(node.inputs(1)));
    gather.set_output(Result(node));
  }

  void EmitNorm(const ir::Node& node, const ir::Node* residual) {
    ir::NormInstruction& norm = *Add().mutable_norm();
    *norm.mutable_norm() = node.norm();
    if (residual == nullptr) {
      norm.set_input(Operand(node.inputs(0)));
    } else {
      norm.set_input(Operand(residual->inputs(0)));
      norm.mutable_residual()->set_addend(Operand(residual->inputs(1)));
      norm.mutable_residual()->set_sum(Result(*residual));
    }
    norm.set_scale(Operand(node.inputs(1)));
    if (node.inputs_size() == 3) norm.set_bias(Operand(node.inputs(2)));
    norm.set_output(Result(node));
  }

  void EmitActivation(const ir::Node& node) {
    const std::optional<int> reader = graph_.SoleReader(node.outputs(0));
    if (reader &&
        (graph_.node(*reader).has_add() ||
         graph_.node(*reader).has_multiply()) &&
        deferred_activations_.try_emplace(*reader, &node).second) {
      return;
    }
    ir::ElementwiseInstruction& elementwise = *Add().mutable_elementwise();
    *elementwise.mutable_activation() = node.activation();
    elementwise.set_input(Operand(node.inputs(0)));
    elementwise.set_output(Result(node));
  }

  void EmitBinary(int index) {
    const ir::Node& node = graph_.node(index);
    const auto deferred = deferred_activations_.find(index);
    const ir::Node* activation =
        deferred == deferred_activations_.end() ? nullptr : deferred->second;
    if (activation == nullptr && EmitAsResidual(node)) return;

    // Both operators commute.
    int input = node.inputs(0);
    int other = node.inputs(1);
    if (activation ? other == activation->outputs(0) : IsVector(input)) {
      std::swap(input, other);
    }
    ir::ElementwiseInstruction& elementwise = *Add().mutable_elementwise();
    if (activation != nullptr) {
      *elementwise.mutable_activation() = activation->activation();
      input = activation->inputs(0);
    }
    elementwise.set_input(Operand(input));
    if (node.has_add()) {
      elementwise.set_plus(Operand(other));
    } else {
      elementwise.set_times(Operand(other));
    }
    elementwise.set_output(Result(node));
  }

  // The instruction also stores the sum, so that may have other readers.
  bool EmitAsResidual(const ir::Node& node) {
    if (!node.has_add() || IsVector(node.inputs(0)) ||
        IsVector(node.inputs(1))) {
      return false;
    }
    for (const int reader : graph_.Readers(node.outputs(0))) {
      if (!graph_.node(reader).has_norm()) continue;
      EmitNorm(graph_.node(reader), &node);
      absorbed_[reader] = true;
      return true;
    }
    return false;
  }

  void EmitRotaryTable(const ir::Node& node) {
    ir::RotaryTableInstruction& table = *Add().mutable_rotary_table();
    table.set_positions(tensors_.Of(node.inputs(0)));
    table.set_inverse_frequencies(
        tensors_.Vector({node.inputs(1)}, DType::kF32));
    table.set_output(tensors_.Define(node.outputs(0), DType::kF32));
  }

  void EmitAttention(const ir::Node& node) {
    const int cache_index = draft_.program.kv_caches_size();
    ir::KvCache& cache = *draft_.program.add_kv_caches();
    cache.set_dtype(ToProto(graph_.activation_dtype()));
    cache.set_num_kv_heads(node.attention().num_kv_heads());
    cache.set_head_size(node.attention().head_size());

    int queries = tensors_.Of(node.inputs(0));
    ir::KvWriteInstruction& write = *Add().mutable_kv_write();
    write.set_cache(cache_index);
    write.set_keys(tensors_.Of(node.inputs(1)));
    write.set_values(tensors_.Of(node.inputs(2)));
    if (node.inputs_size() == 4) {
      write.mutable_rotation()->set_table(tensors_.Of(node.inputs(3)));
      write.mutable_rotation()->set_queries(queries);
      queries = tensors_.Temporary(
          node.inputs(0),
          absl::StrCat(graph_.value(node.inputs(0)).name(), ".rotated"));
      write.mutable_rotation()->set_rotated_queries(queries);
    }

    ir::AttentionInstruction& attention = *Add().mutable_attention();
    attention.set_cache(cache_index);
    attention.set_queries(queries);
    attention.set_scale(node.attention().scale());
    attention.set_output(Result(node));
  }

  const GraphView& graph_;
  const MatMulPlanBuilder& builder_;
  Draft draft_;
  TensorTable tensors_;
  // The nodes that another node's instruction covers.
  std::vector<bool> absorbed_;
  // By the add or multiply that will apply them.
  std::map<int, const ir::Node*> deferred_activations_;
};

}  // namespace

absl::StatusOr<Draft> Lower(const GraphView& graph,
                            const MatMulPlanBuilder& builder) {
  return Lowering(graph, builder).Run();
}

}  // namespace tenon::planner
