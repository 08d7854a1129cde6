#include "planner/exported/operators.h"

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_join.h"
#include "common/exported.pb.h"
#include "common/ir.h"
#include "common/status.h"
#include "planner/exported/calls.h"

namespace tenon::planner::exported {
namespace {

std::vector<int> InputsNamed(
    const ir::Node& node,
    const google::protobuf::RepeatedPtrField<std::string>& names) {
  std::vector<int> values;
  for (const std::string& name : names) {
    for (const int value : InputsIn(node, ArgumentOf(node, name))) {
      values.push_back(value);
    }
  }
  return values;
}

}  // namespace

Operators::Operators(
    const google::protobuf::RepeatedPtrField<ir::OperatorDeclaration>&
        declarations) {
  for (const ir::OperatorDeclaration& declaration : declarations) {
    declarations_[declaration.target()] = &declaration;
  }
}

absl::Status Operators::CheckSupported(const ir::Graph& graph) const {
  std::set<std::string_view> missing;
  for (const ir::Node& node : graph.nodes()) {
    if (!Has(node.call().target())) missing.insert(node.call().target());
  }
  if (missing.empty()) return absl::OkStatus();
  return InvalidArgument("the graph calls ", missing.size(), " unsupported ",
                         missing.size() == 1 ? "operator: " : "operators: ",
                         absl::StrJoin(missing, ", "));
}

std::vector<int> Operators::AliasedInputs(const ir::Node& node) const {
  if (!Has(node.call().target())) {
    return {node.inputs().begin(), node.inputs().end()};
  }
  return InputsNamed(node, Find(node).aliased_arguments());
}

std::vector<int> Operators::MutatedInputs(const ir::Node& node) const {
  return InputsNamed(node, Find(node).mutated_arguments());
}

bool Operators::AllocatesResults(const ir::Node& node) const {
  return Find(node).allocates_results();
}

const ir::OperatorDeclaration& Operators::Find(const ir::Node& node) const {
  const auto found = declarations_.find(node.call().target());
  return found == declarations_.end()
             ? ir::OperatorDeclaration::default_instance()
             : *found->second;
}

}  // namespace tenon::planner::exported
