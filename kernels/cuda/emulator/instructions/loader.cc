#include "kernels/cuda/emulator/instructions/loader.h"

#include <cxxabi.h>

#include <cstdlib>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/base/index.h"
#include "common/base/status.h"
#include "kernels/cuda/emulator/instructions/decoder.h"
#include "kernels/cuda/emulator/instructions/opcodes.h"

namespace tenon::kernels::cuda::emulator {
namespace {

using Kind = Instruction::Kind;

Handler DecodeHandler(Decoder& decoder) {
  for (const auto decode :
       {DecodeMoveOrComparison, DecodeConversion, DecodeMemoryAccess,
        DecodeAsyncCopy, DecodeBarrier, DecodeCollective, DecodeWarpgroup}) {
    if (const Handler handler = decode(decoder)) return handler;
  }
  const std::optional<Type> type = decoder.TakeType();
  if (!type.has_value()) return nullptr;
  return type == Type::kF32 || type == Type::kF64 || type == Type::kF16Pair ||
                 type == Type::kBF16Pair
             ? DecodeFloatArithmetic(decoder, *type)
             : DecodeIntegerArithmetic(decoder, *type);
}

// Appends one function to a program. A call is replaced by the callee's code.
class FunctionLoader {
 public:
  // `depth` is the number of calls around this function.
  FunctionLoader(Symbols& symbols, Program& program, int depth)
      : symbols_(symbols), program_(program), depth_(depth) {}

  absl::Status Load(const Function& function) {
    symbols_.OpenScope();
    for (const Statement& statement : function.body)
      TENON_RETURN_IF_ERROR(Add(statement));
    symbols_.CloseScope();
    scopes_.back().labels[kEnd] = Here();
    CloseLabelScope();
    const auto& unresolved = scopes_.back().branches;
    if (unresolved.empty()) return absl::OkStatus();
    return absl::UnimplementedError(
        absl::StrCat("no label ", unresolved.front().second));
  }

 private:
  // The label of what follows the function.
  static constexpr std::string_view kEnd = "the end";

  // A label is known within the braces around it, before and after its place.
  struct LabelScope {
    std::map<std::string_view, int> labels;
    // Their places in the code, and their labels.
    std::vector<std::pair<int, std::string_view>> branches;
  };

  // The branches to other labels pass to the scope around it.
  void CloseLabelScope() {
    const LabelScope scope = std::move(scopes_.back());
    scopes_.pop_back();
    for (const auto& [place, label] : scope.branches) {
      if (const auto target = scope.labels.find(label);
          target != scope.labels.end()) {
        program_.code[place].detail = target->second;
      } else {
        scopes_.back().branches.emplace_back(place, label);
      }
    }
  }

  int Here() const { return static_cast<int>(program_.code.size()); }

  absl::Status Add(const Statement& statement) {
    switch (statement.kind) {
      case Statement::Kind::kInstruction:
        return AddInstruction(statement);
      case Statement::Kind::kLabel:
        if (scopes_.back().labels.emplace(statement.name, Here()).second) break;
        return absl::UnimplementedError(
            absl::StrCat("two labels ", statement.name));
      case Statement::Kind::kDeclaration:
        for (const Variable& variable : statement.declared)
          symbols_.Declare(variable);
        break;
      case Statement::Kind::kOpen:
        symbols_.OpenScope();
        scopes_.emplace_back();
        break;
      case Statement::Kind::kClose:
        symbols_.CloseScope();
        CloseLabelScope();
        break;
    }
    return absl::OkStatus();
  }

  absl::Status AddInstruction(const Statement& statement) {
    if (statement.name == "call.uni" || statement.name == "call")
      return AddCall(statement);
    Decoder decoder(statement, symbols_);
    Instruction& instruction = decoder.instruction();
    bool known = true;
    if (decoder.opcode() == "bra") {
      decoder.Take("uni");
      instruction.kind = Kind::kBranch;
      scopes_.back().branches.emplace_back(Here(), decoder.TakeName());
    } else if (decoder.opcode() == "ret") {
      instruction.kind = depth_ == 0 ? Kind::kExit : Kind::kBranch;
      scopes_.back().branches.emplace_back(Here(), kEnd);
    } else if (statement.name == "bar.sync" && statement.operands.size() == 1) {
      known = decoder.Take("sync") && decoder.TakeLiteral() == 0;
      instruction.kind = Kind::kBlockBarrier;
    } else {
      instruction.handler = DecodeHandler(decoder);
      known = instruction.handler != nullptr;
    }
    return decoder.Emit(known, program_.code);
  }

  // call [(results),] function [, (arguments)]
  absl::Status AddCall(const Statement& statement) {
    constexpr int kMaxDepth = 8;
    const auto& functions = program_.module->functions;
    const std::vector<Operand>& operands = statement.operands;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i].parts.size() != 1) continue;
      const auto callee = functions.find(operands[i].parts.front());
      if (callee == functions.end()) continue;
      Bindings bindings;
      if (depth_ == kMaxDepth || !statement.guard.empty() ||
          !Match(callee->second.results, i > 0 ? &operands[0] : nullptr,
                 bindings) ||
          !Match(callee->second.parameters,
                 i + 1 < operands.size() ? &operands[i + 1] : nullptr,
                 bindings)) {
        break;
      }
      symbols_.OpenScope();
      for (const auto& [name, definition] : bindings)
        symbols_.Bind(name, definition);
      TENON_RETURN_IF_ERROR(
          FunctionLoader(symbols_, program_, depth_ + 1).Load(callee->second));
      symbols_.CloseScope();
      return absl::OkStatus();
    }
    return Decoder(statement, symbols_).Emit(/*known=*/false, program_.code);
  }

  using Bindings =
      std::vector<std::pair<std::string_view, Symbols::Definition*>>;

  // Pairs the callee's names with the caller's variables.
  bool Match(const std::vector<Variable>& names, const Operand* given,
             Bindings& bindings) {
    if (names.size() != (given == nullptr ? 0 : given->parts.size()))
      return false;
    for (size_t i = 0; i < names.size(); ++i) {
      Symbols::Definition* definition = symbols_.Find(given->parts[i]);
      if (definition == nullptr || definition->space != Space::kLocal)
        return false;
      bindings.emplace_back(names[i].name, definition);
    }
    return true;
  }

  Symbols& symbols_;
  Program& program_;
  const int depth_;
  // The first is around the function's own.
  std::vector<LabelScope> scopes_{2};
};

}  // namespace

absl::StatusOr<Program> LoadKernel(const Module& module, std::string_view name,
                                   const Globals& globals) {
  const auto kernel = module.functions.find(name);
  if (kernel == module.functions.end() || !kernel->second.is_kernel)
    return absl::NotFoundError(absl::StrCat("the PTX has no kernel ", name));
  Program program = {.name = ShortName(name),
                     .module = &module,
                     .max_threads = kernel->second.max_threads};
  Symbols symbols(module, globals, kernel->second, program);
  TENON_RETURN_IF_ERROR(WithContext(
      FunctionLoader(symbols, program, /*depth=*/0).Load(kernel->second),
      program.name));
  static const auto& end = *new Statement{.name = "the end"};
  program.code.push_back({.kind = Kind::kExit, .statement = &end});
  program.static_shared_bytes = RoundUp(program.static_shared_bytes, 16);
  program.local_bytes = RoundUp(program.local_bytes, 16);
  return program;
}

std::string ShortName(std::string_view name) {
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(std::string(name).c_str(), nullptr, nullptr, nullptr),
      std::free);
  if (demangled == nullptr) return std::string(name);
  const std::string text = absl::StrReplaceAll(
      demangled.get(), {{"void ", ""},
                        {"(anonymous namespace)::", ""},
                        {"tenon::kernels::cuda::", ""},
                        {"tenon::kernels::exported::primitive::", ""}});
  // CUTLASS's template arguments fill pages.
  constexpr size_t kMaxLength = 200;
  const size_t end = text.find('(');
  return text.substr(0, end > kMaxLength ? text.find('<') : end);
}

}  // namespace tenon::kernels::cuda::emulator
