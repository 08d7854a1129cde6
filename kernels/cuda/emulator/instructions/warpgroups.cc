// wgmma: four warps multiply a[64, 16] by b[16, n], each taking 16 rows. It is
// asynchronous, so a warp does its part as late as it can, at the wait. Code
// that touches the registers before then gets a wrong result.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kernels/cuda/emulator/instructions/decoder.h"
#include "kernels/cuda/emulator/instructions/fragments.h"
#include "kernels/cuda/emulator/instructions/half_floats.h"
#include "kernels/cuda/emulator/instructions/opcodes.h"
#include "kernels/cuda/emulator/instructions/tensor_cores.h"
#include "kernels/cuda/emulator/machine/warp.h"

namespace tenon::kernels::cuda::emulator {
namespace {

using Multiplication = Warp::Multiplication;

// The bits of a wgmma's `detail`.
constexpr int kIsBf16 = 1;
constexpr int kHasAInRegisters = 2;
constexpr int kTransposesA = 4;
constexpr int kTransposesB = 8;

// Calls visit(row, k, bits) for `rows` rows of an operand in shared memory,
// from `first_row` on. A row of b is a column of the result.
template <typename Visit>
void ReadOperand(Warp& warp, uint64_t descriptor, bool transposed,
                 int first_row, int rows, Visit visit) {
  const MatrixDescriptor matrix(descriptor);
  // A piece of 16 bytes runs along k, or if transposed, across the rows.
  for (int row = 0; row < rows; row += transposed ? 8 : 1) {
    for (int k = 0; k < 16; k += transposed ? 1 : 8) {
      const std::byte* data = warp.Reach<16>(
          Space::kShared, matrix.AddressOf(first_row + row, k, transposed),
          Access::kRead, 0, nullptr, /*for_several=*/true);
      if (data == nullptr) return;
      uint16_t piece[8];
      std::memcpy(piece, data, sizeof(piece));
      for (int i = 0; i < 8; ++i)
        visit(transposed ? row + i : row, transposed ? k : k + i, piece[i]);
    }
  }
}

void ReadOperands(Warp& warp, const Multiplication& work, auto visit_a,
                  auto visit_b) {
  const int detail = work.instruction->detail;
  if ((detail & kHasAInRegisters) == 0) {
    ReadOperand(warp, work.a, (detail & kTransposesA) != 0,
                warp.index() % 4 * 16, 16, visit_a);
  }
  const auto n = static_cast<int>(2 * work.instruction->accumulators.size());
  ReadOperand(warp, work.b, (detail & kTransposesB) != 0, 0, n, visit_b);
}

template <typename Half>
void Finish(Warp& warp, const Multiplication& work) {
  const Instruction& instruction = *work.instruction;
  float a[16][16];
  // In tiles of 8 columns.
  float b[32][16][8];
  if ((instruction.detail & kHasAInRegisters) != 0)
    Gather<Half, ElementOfA>(warp, instruction.registers.data(), a);
  ReadOperands(
      warp, work,
      [&](int row, int k, uint16_t bits) { a[row][k] = Half::Widen(bits); },
      [&](unsigned column, int k, uint16_t bits) {
        b[column / 8][k][column % 8] = Half::Widen(bits);
      });
  if (!warp.fault().empty()) return;
  const std::vector<Register>& sums = instruction.accumulators;
  if (!work.adds) {
    for (const Register place : sums) warp[place] = {};
  }
  for (size_t tile = 0; tile < sums.size() / 4; ++tile)
    MultiplyAdd(warp, a, b[tile], &sums[4 * tile], &sums[4 * tile]);
}

// The registers are a, or its descriptor; that of b; and whether to add to the
// accumulators.
void StartMultiplication(Warp& warp, const Instruction& instruction,
                         LaneMask mask) {
  if (!RequireWholeWarp(warp, mask)) return;
  const auto descriptor = [&](int index) {
    const auto& words = warp.operator[]<uint64_t>(instruction.registers[index]);
    if (std::ranges::count(words, words[0]) != kLanes)
      warp.Fail("a matrix descriptor that differs among lanes", 0);
    if (MatrixDescriptor(words[0]).base_offset != 0)
      warp.Fail("a matrix descriptor with a base offset", 0);
    return words[0];
  };
  const bool has_a = (instruction.detail & kHasAInRegisters) != 0;
  const int b = has_a ? 4 : 1;
  const Multiplication work = {
      .instruction = &instruction,
      .group = warp.committed_multiplications,
      .a = has_a ? 0 : descriptor(0),
      .b = descriptor(b),
      .adds = warp[instruction.registers[b + 1]][0] != 0};
  // A card may read the operands from now on, so they must be ready.
  const auto ignore = [](int, int, uint16_t) {};
  ReadOperands(warp, work, ignore, ignore);
  warp.multiplications.push_back(work);
}

void CommitMultiplications(Warp& warp, const Instruction& /*instruction*/,
                           LaneMask /*mask*/) {
  ++warp.committed_multiplications;
}

// `detail` is how many of the newest groups may stay in flight.
void WaitForMultiplications(Warp& warp, const Instruction& instruction,
                            LaneMask /*mask*/) {
  std::erase_if(warp.multiplications, [&](const Multiplication& work) {
    if (warp.committed_multiplications - work.group <= instruction.detail)
      return false;
    (work.instruction->detail & kIsBf16) != 0 ? Finish<BF16>(warp, work)
                                              : Finish<F16>(warp, work);
    return true;
  });
}

Handler DecodeMultiplication(Decoder& decoder) {
  const int n = 2 * decoder.PartsOfOperand();
  if (n % 8 != 0 || n > 256 || !decoder.Take(absl::StrCat("m64n", n, "k16")))
    return nullptr;
  decoder.Require({"mma_async", "f32"});
  const std::optional<Type> type = decoder.TakeType();
  if (type != decoder.TakeType() || (type != Type::kF16 && type != Type::kBF16))
    return nullptr;
  int& detail = decoder.instruction().detail;
  if (type == Type::kBF16) detail |= kIsBf16;
  decoder.Accumulates();
  const bool has_a = decoder.PartsOfOperand() == 4;
  if (has_a) detail |= kHasAInRegisters;
  decoder.Reads(has_a ? Type::kU32 : Type::kU64, has_a ? 4 : 1);
  decoder.Reads(Type::kU64);
  decoder.Reads(Type::kPredicate);
  // The signs of a and b.
  for (int i = 0; i < 2; ++i) {
    if (decoder.TakeLiteral() != 1) return nullptr;
  }
  if (!has_a && decoder.TakeLiteral() != 0) detail |= kTransposesA;
  if (decoder.TakeLiteral() != 0) detail |= kTransposesB;
  return StartMultiplication;
}

}  // namespace

Handler DecodeWarpgroup(Decoder& decoder) {
  const std::string_view op = decoder.opcode();
  if (op != "wgmma" && op != "setmaxnreg") return nullptr;
  decoder.Require({"sync", "aligned"});
  decoder.instruction().kind = Instruction::Kind::kCollective;
  // Registers are ptxas's concern, in these first two.
  if (op == "setmaxnreg") {
    decoder.Require({"u32"});
    decoder.TakeLiteral();
    return decoder.TakeOneOf({"inc", "dec"}) < 0 ? nullptr : DoNothing;
  }
  if (decoder.Take("fence")) return DoNothing;
  if (decoder.Take("commit_group")) return CommitMultiplications;
  if (!decoder.Take("wait_group")) return DecodeMultiplication(decoder);
  decoder.instruction().detail = static_cast<int>(decoder.TakeLiteral());
  return WaitForMultiplications;
}

}  // namespace tenon::kernels::cuda::emulator
