#include "kernels/exported/declarations.h"

#include "kernels/exported/operators/all.h"

namespace tenon::kernels::exported {

google::protobuf::RepeatedPtrField<ir::OperatorDeclaration> DeclareOperators() {
  google::protobuf::RepeatedPtrField<ir::OperatorDeclaration> declarations;
  for (const auto& [target, op] : AllOperators().operators()) {
    ir::OperatorDeclaration& declaration = *declarations.Add();
    declaration.set_target(target);
    for (const Parameter& parameter : op.parameters) {
      if (parameter.IsAliased()) {
        declaration.add_aliased_arguments(parameter.name);
      }
      if (parameter.role == Parameter::Role::kWritten) {
        declaration.add_mutated_arguments(parameter.name);
      }
    }
  }
  return declarations;
}

}  // namespace tenon::kernels::exported
