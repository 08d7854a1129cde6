// Turns one statement into an Instruction. The code for an opcode takes the
// modifiers and operands that it understands, and anything left over makes the
// statement unknown. So a variant is never run as if it were another.

#ifndef TENON_KERNELS_CUDA_EMULATOR_INSTRUCTIONS_DECODER_H_
#define TENON_KERNELS_CUDA_EMULATOR_INSTRUCTIONS_DECODER_H_

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "kernels/cuda/emulator/instructions/symbols.h"
#include "kernels/cuda/emulator/machine/program.h"
#include "kernels/cuda/emulator/ptx/syntax.h"

namespace tenon::kernels::cuda::emulator {

class Decoder {
 public:
  // Both must outlive it.
  Decoder(const Statement& statement, Symbols& symbols);

  // Like "ld".
  std::string_view opcode() const { return opcode_; }

  // These remove a modifier, wherever it stands, if the statement has it.
  bool Take(std::string_view modifier);
  // Returns its index in `choices`, or -1.
  int TakeOneOf(std::initializer_list<std::string_view> choices);
  // The first that is left.
  std::optional<Type> TakeType();
  // kGeneric if there is none.
  Space TakeSpace();
  // Takes .ftz. With it, the floats that are read and written from then on are
  // flushed to zero if they are subnormal.
  void TakeFlushToZero() { flushes_ = Take("ftz"); }
  // For modifiers that every known form has.
  void Require(std::initializer_list<std::string_view> modifiers);

  // The number of parts of the operand that is `ahead` of the next one, or 0 if
  // there is none.
  int PartsOfOperand(int ahead = 0) const;

  // These take the next operand, which must have `parts` parts.
  void Writes(Type type, int parts = 1);
  void Reads(Type type, int parts = 1);
  void Addresses(Space space);
  // For Instruction::accumulators, which are f32. Any number of parts will do.
  void Accumulates();
  // Returns 0 unless it is a literal.
  uint64_t TakeLiteral();
  std::string_view TakeName();

  Instruction& instruction() { return instruction_; }
  void NoteBarrierForSomeWarps() {
    symbols_.program().has_barriers_for_some_warps = true;
  }

  // Appends the instruction to `code`. Unimplemented if it is not `known`, or
  // if something was missing or is left.
  absl::Status Emit(bool known, std::vector<Instruction>& code);

 private:
  const Operand* NextOperand(int parts, bool is_address = false);
  void AddRegister(Register place);
  // With the statement's guard.
  Instruction Implied(Handler handler, Register to, Register from) const;

  const Statement& statement_;
  Symbols& symbols_;
  std::string_view opcode_;
  std::vector<std::string_view> modifiers_;
  Instruction instruction_;
  int num_operands_ = 0;
  int num_registers_ = 0;
  int num_addresses_ = 0;
  bool is_sound_ = true;
  bool flushes_ = false;
  // A load, store or conversion may keep a narrow value in a wide register.
  // These move it to and from a narrow one, so that no handler needs to know.
  // They also do the flushing.
  std::vector<Instruction> before_;
  std::vector<Instruction> after_;
};

}  // namespace tenon::kernels::cuda::emulator

#endif  // TENON_KERNELS_CUDA_EMULATOR_INSTRUCTIONS_DECODER_H_
