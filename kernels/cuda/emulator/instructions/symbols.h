#ifndef TENON_KERNELS_CUDA_EMULATOR_INSTRUCTIONS_SYMBOLS_H_
#define TENON_KERNELS_CUDA_EMULATOR_INSTRUCTIONS_SYMBOLS_H_

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "kernels/cuda/emulator/machine/program.h"
#include "kernels/cuda/emulator/ptx/syntax.h"

namespace tenon::kernels::cuda::emulator {

// The addresses of a module's variables in global memory, by name.
using Globals = std::map<std::string_view, uint64_t>;

// Says what the names in a kernel stand for, and lays out its registers and its
// shared and local memory as they are first used.
class Symbols {
 public:
  struct Value {
    Register place;
    bool is_wide;
    // False for a literal, an address or a special register.
    bool is_writable = false;
    // Of the variable whose address it is.
    Space space = Space::kGeneric;
  };

  // A variable, once however many names it has.
  struct Definition {
    const Variable* variable;
    Space space;
    std::optional<uint64_t> address;
    std::map<std::string_view, Register> registers;
  };

  // Opens a scope with the module's variables and the kernel's parameters.
  // `program` receives the layout, and must outlive it.
  Symbols(const Module& module, const Globals& globals, const Function& kernel,
          Program& program);

  void OpenScope() { scopes_.emplace_back(); }
  void CloseScope() { scopes_.pop_back(); }

  // `variable` must outlive it. A .param here is an argument of a call, and is
  // kept in local memory.
  void Declare(const Variable& variable);

  // Null if there is no such name.
  Definition* Find(std::string_view name);
  // Makes `name` stand for `definition` in the innermost scope.
  void Bind(std::string_view name, Definition* definition) {
    scopes_.back()[name] = definition;
  }

  // A name or a literal. `wide` decides the width of all but a register.
  std::optional<Value> Resolve(std::string_view text, bool wide);

  Register NewRegister(bool wide);
  Program& program() const { return program_; }

 private:
  Definition& Define(const Variable& variable, Space space);
  uint64_t AddressOf(Definition& definition);
  Value PresetValue(Preset::Source source, uint64_t value, bool wide);

  Program& program_;
  std::deque<Definition> definitions_;
  std::vector<std::map<std::string_view, Definition*>> scopes_;
  std::map<std::tuple<Preset::Source, uint64_t, bool>, Register> presets_;
};

}  // namespace tenon::kernels::cuda::emulator

#endif  // TENON_KERNELS_CUDA_EMULATOR_INSTRUCTIONS_SYMBOLS_H_
