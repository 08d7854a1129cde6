// A PTX module as nvcc wrote it. Every string_view points into its text.

#ifndef TENON_KERNELS_CUDA_EMULATOR_PTX_SYNTAX_H_
#define TENON_KERNELS_CUDA_EMULATOR_PTX_SYNTAX_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace tenon::kernels::cuda::emulator {

// PTX's state spaces. A generic address can point into any kind of memory.
enum class Space { kGeneric, kRegister, kGlobal, kShared, kLocal, kParameter };

// The untyped .b8 to .b64 count as unsigned.
enum class Type {
  kPredicate,
  kU8,
  kS8,
  kU16,
  kS16,
  kU32,
  kS32,
  kU64,
  kS64,
  kF16,
  kBF16,
  kF16Pair,
  kBF16Pair,
  kF32,
  kF64,
};

// These take a name without its dot, like "shared" or "u32".
std::optional<Space> SpaceNamed(std::string_view name);
std::optional<Type> TypeNamed(std::string_view name);

int BytesOf(Type type);

// The bits of an integer, or of a float that is written as 0f... or 0d...
std::optional<uint64_t> ParseLiteral(std::string_view text);

struct Variable {
  std::string_view name;
  Space space = Space::kGeneric;
  Type type = Type::kU8;
  int alignment = 1;
  // 0 for an array without a size, which is the dynamic shared memory.
  int64_t bytes = 0;
  // Not 0 for `%r<5>`, which declares %r0 to %r4.
  int range = 0;
  std::vector<uint64_t> initial_elements;
};

struct Operand {
  // One name or literal, or several for `{a, b}`, `(a, b)` and `a|b`.
  std::vector<std::string_view> parts;
  // Whether it is `[part + offset]`. In `[map, {x, y}]`, the coordinates are
  // the next operand.
  bool is_address = false;
  int64_t offset = 0;
};

struct Statement {
  enum class Kind { kInstruction, kLabel, kDeclaration, kOpen, kClose };

  Kind kind = Kind::kInstruction;
  // An opcode with its modifiers, like "ld.global.u32", or a label.
  std::string_view name;
  // The predicate that a lane needs to take part, or empty.
  std::string_view guard;
  bool guard_is_negated = false;
  std::vector<Operand> operands;
  std::vector<Variable> declared;
  // The line of CUDA source that it came from. The file is a key of
  // Module::files.
  int file = 0;
  int line = 0;
};

struct Function {
  bool is_kernel = false;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  // From __launch_bounds__, or 0.
  int64_t max_threads = 0;
  std::vector<Statement> body;
};

struct Module {
  std::vector<Variable> variables;
  // Those that have a body.
  std::map<std::string_view, Function> functions;
  std::map<int, std::string_view> files;
};

// `text` must outlive the result. Unimplemented, with the line, for any syntax
// or directive that it does not know.
absl::StatusOr<Module> ParseModule(std::string_view text);

}  // namespace tenon::kernels::cuda::emulator

#endif  // TENON_KERNELS_CUDA_EMULATOR_PTX_SYNTAX_H_
