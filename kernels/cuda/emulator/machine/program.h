// A kernel in the form that the interpreter runs.

#ifndef TENON_KERNELS_CUDA_EMULATOR_MACHINE_PROGRAM_H_
#define TENON_KERNELS_CUDA_EMULATOR_MACHINE_PROGRAM_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "kernels/cuda/emulator/ptx/syntax.h"

namespace tenon::kernels::cuda::emulator {

inline constexpr int kLanes = 32;

// Bit i stands for lane i.
using LaneMask = uint32_t;
inline constexpr LaneMask kEveryLane = ~LaneMask{0};

// The byte offset of a register in a warp's file. A wide register has 64 bits
// for each lane, and any other 32. Literals and addresses get registers too, so
// that instructions have one kind of operand.
using Register = int32_t;
inline constexpr Register kNoRegister = -1;

struct Address {
  Space space = Space::kGeneric;
  Register base = kNoRegister;
  bool is_wide = false;
  int64_t offset = 0;
};

struct Instruction;
class Warp;

// Executes an instruction for the lanes of `mask`, of which there are some.
using Handler = void (*)(Warp& warp, const Instruction& instruction,
                         LaneMask mask);

struct Instruction {
  enum class Kind : uint8_t {
    // Each lane runs it when it gets there.
    kLanewise,
    // The same, but the loader added it, so it is not counted.
    kImplied,
    // The lanes wait for one another, and run it together.
    kCollective,
    // These three have no handler.
    kBranch,
    kExit,
    kBlockBarrier,
  };

  Handler handler = nullptr;
  Kind kind = Kind::kLanewise;
  bool guard_is_negated = false;
  Register guard = kNoRegister;
  // In the order of the text, without the addresses. An mma has the most.
  std::array<Register, 14> registers{};
  // A branch's place in the code, or whatever else the handler needs.
  int32_t detail = 0;
  std::array<Address, 3> addresses;
  // Those of a wgmma, which has too many for `registers`.
  std::vector<Register> accumulators;
  // For error messages.
  const Statement* statement = nullptr;
};

// A register that holds a value before a block starts.
struct Preset {
  enum class Source {
    kLiteral,
    kDynamicSharedAddress,
    kLane,
    // For these, `value` is the axis.
    kThreadIndex,
    kBlockSize,
    kBlockIndex,
    kGridSize,
  };

  Register target;
  bool is_wide;
  Source source;
  uint64_t value;
};

struct Program {
  struct Parameter {
    int64_t offset;
    int64_t bytes;
  };

  // Demangled and short, like "Normalize<float, 8>".
  std::string name;
  // It must outlive the program.
  const Module* module = nullptr;
  // The last one is a kExit.
  std::vector<Instruction> code;
  std::vector<Preset> presets;
  std::vector<Parameter> parameters;
  int64_t parameter_bytes = 0;
  int64_t register_bytes = 0;
  // Rounded up to where the dynamic part starts.
  int64_t static_shared_bytes = 0;
  // For each thread.
  int64_t local_bytes = 0;
  // 0 if the kernel sets no limit.
  int64_t max_threads = 0;
  // Whether it has named barriers or mbarriers.
  bool has_barriers_for_some_warps = false;
};

}  // namespace tenon::kernels::cuda::emulator

#endif  // TENON_KERNELS_CUDA_EMULATOR_MACHINE_PROGRAM_H_
