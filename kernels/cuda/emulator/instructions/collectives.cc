// The instructions that the lanes of a warp run together. Of these, only
// bar.warp.sync orders their accesses to memory.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "kernels/cuda/emulator/instructions/decoder.h"
#include "kernels/cuda/emulator/instructions/fragments.h"
#include "kernels/cuda/emulator/instructions/half_floats.h"
#include "kernels/cuda/emulator/instructions/opcodes.h"
#include "kernels/cuda/emulator/instructions/tensor_cores.h"
#include "kernels/cuda/emulator/machine/warp.h"

namespace tenon::kernels::cuda::emulator {
namespace {

// Groups within a warp are not emulated.
void RequireMembers(Warp& warp, Register members, LaneMask mask) {
  const int lane = std::countr_zero(mask);
  if ((warp[members][lane] & mask) != mask)
    warp.Fail("a member mask that leaves out some running lanes", lane);
}

void Synchronize(Warp& warp, const Instruction& instruction, LaneMask mask) {
  RequireMembers(warp, instruction.registers[0], mask);
  warp.races().OnWarpBarrier();
}

void Ballot(Warp& warp, const Instruction& instruction, LaneMask mask) {
  RequireMembers(warp, instruction.registers[2], mask);
  LaneMask votes = 0;
  ForEachLane(mask, [&](int lane) {
    votes |= LaneMask{warp[instruction.registers[1]][lane] != 0} << lane;
  });
  Words<uint32_t> results;
  results.fill(votes);
  warp.Write(instruction.registers[0], results, mask);
}

// The registers are the chosen lane, whether a lane is it, and the members.
void Elect(Warp& warp, const Instruction& instruction, LaneMask mask) {
  RequireMembers(warp, instruction.registers[2], mask);
  const int chosen = std::countr_zero(mask);
  ForEachLane(mask, [&](int lane) {
    warp[instruction.registers[0]][lane] = chosen;
    warp[instruction.registers[1]][lane] = lane == chosen;
  });
}

Handler DecodeElect(Decoder& decoder) {
  decoder.Writes(Type::kU32, 2);
  decoder.Reads(Type::kU32);
  return Elect;
}

enum class Pattern { kUp, kDown, kButterfly, kIndex };

// The registers are the result, whether its lane was in range, the value, the
// distance or lane, the bounds of the segments, and the members.
template <Pattern kPattern>
void Shuffle(Warp& warp, const Instruction& instruction, LaneMask mask) {
  const auto& registers = instruction.registers;
  RequireMembers(warp, registers[5], mask);
  Words<uint32_t> results;
  Words<bool> in_range;
  LaneMask sources = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    const int b = static_cast<int>(warp[registers[3]][lane] & 31);
    const int bounds = static_cast<int>(warp[registers[4]][lane]);
    const int segment = bounds >> 8 & 31;
    const int limit = (lane & segment) | (bounds & 31 & ~segment);
    int source = (lane & segment) | (b & ~segment);
    if (kPattern == Pattern::kUp) source = lane - b;
    if (kPattern == Pattern::kDown) source = lane + b;
    if (kPattern == Pattern::kButterfly) source = lane ^ b;
    in_range[lane] =
        kPattern == Pattern::kUp ? source >= limit : source <= limit;
    if (in_range[lane] == 0) source = lane;
    results[lane] = warp[registers[2]][source];
    sources |= (mask >> lane & 1) << source;
  }
  if ((sources & ~mask) != 0)
    warp.Fail("a shuffle from a lane that has ended", std::countr_zero(mask));
  warp.Write(registers[0], results, mask);
  warp.Write(registers[1], in_range, mask);
}

Handler DecodeShuffle(Decoder& decoder) {
  constexpr Handler kHandlers[] = {
      Shuffle<Pattern::kUp>, Shuffle<Pattern::kDown>,
      Shuffle<Pattern::kButterfly>, Shuffle<Pattern::kIndex>};
  decoder.Require({"b32"});
  decoder.Writes(Type::kU32, 2);
  for (int i = 0; i < 4; ++i) decoder.Reads(Type::kU32);
  const int pattern = decoder.TakeOneOf({"up", "down", "bfly", "idx"});
  return pattern < 0 ? nullptr : kHandlers[pattern];
}

template <bool kTransposed>
void LoadMatrices(Warp& warp, const Instruction& instruction, LaneMask mask) {
  if (!RequireWholeWarp(warp, mask)) return;
  const Address& address = instruction.addresses[0];
  uint16_t rows[kLanes][8];
  for (int lane = 0; lane < kLanes; ++lane) {
    // A row goes to other lanes than the one that points at it.
    const std::byte* row =
        warp.Reach<16>(address.space, warp.AddressOf(address, lane),
                       Access::kRead, lane, nullptr, /*for_several=*/true);
    if (row == nullptr) return;
    std::memcpy(rows[lane], row, 16);
  }
  for (int i = 0; i < 4; ++i) {
    Words<uint32_t>& pairs = warp[instruction.registers[i]];
#pragma GCC unroll 32
    for (int lane = 0; lane < kLanes; ++lane) {
      const Element low = ElementOfLoad(lane, 2 * i, kTransposed);
      const Element high = ElementOfLoad(lane, 2 * i + 1, kTransposed);
      pairs[lane] = uint32_t{rows[high.row][high.column]} << 16 |
                    rows[low.row][low.column];
    }
  }
}

Handler DecodeLoadMatrices(Decoder& decoder) {
  decoder.Require({"aligned", "m8n8", "x4", "shared", "b16"});
  decoder.Writes(Type::kU32, 4);
  decoder.Addresses(Space::kShared);
  return decoder.Take("trans") ? LoadMatrices<true> : LoadMatrices<false>;
}

void StoreMatrices(Warp& warp, const Instruction& instruction, LaneMask mask) {
  if (!RequireWholeWarp(warp, mask)) return;
  uint16_t rows[kLanes][8];
  for (int value = 0; value < 8; ++value) {
    const Words<uint32_t>& pairs = warp[instruction.registers[value / 2]];
    for (int lane = 0; lane < kLanes; ++lane) {
      const Element element = ElementOfLoad(lane, value, /*transposed=*/false);
      rows[element.row][element.column] = pairs[lane] >> value % 2 * 16;
    }
  }
  const Address& address = instruction.addresses[0];
  for (int lane = 0; lane < kLanes; ++lane) {
    if (std::byte* row = warp.Reach<16>(
            address.space, warp.AddressOf(address, lane), Access::kWrite, lane,
            nullptr, /*for_several=*/true)) {
      std::memcpy(row, rows[lane], 16);
    }
  }
}

Handler DecodeStoreMatrices(Decoder& decoder) {
  decoder.Require({"aligned", "m8n8", "x4", "shared", "b16"});
  decoder.Addresses(Space::kShared);
  decoder.Reads(Type::kU32, 4);
  return StoreMatrices;
}

template <typename Half>
void MultiplyMatrices(Warp& warp, const Instruction& instruction,
                      LaneMask mask) {
  if (!RequireWholeWarp(warp, mask)) return;
  const auto& registers = instruction.registers;
  float a[16][16];
  float b[16][8];
  Gather<Half, ElementOfA>(warp, &registers[4], a);
  Gather<Half, ElementOfB>(warp, &registers[8], b);
  MultiplyAdd(warp, a, b, &registers[10], &registers[0]);
}

Handler DecodeMultiplyMatrices(Decoder& decoder) {
  decoder.Require({"aligned", "m16n8k16", "row", "col", "f32", "f32"});
  decoder.Writes(Type::kF32, 4);
  decoder.Reads(Type::kU32, 4);
  decoder.Reads(Type::kU32, 2);
  decoder.Reads(Type::kF32, 4);
  const std::optional<Type> type = decoder.TakeType();
  if (type != decoder.TakeType()) return nullptr;
  if (type == Type::kF16) return MultiplyMatrices<F16>;
  return type == Type::kBF16 ? MultiplyMatrices<BF16> : nullptr;
}

Handler DecodeBallot(Decoder& decoder) {
  decoder.Require({"ballot", "b32"});
  decoder.Writes(Type::kU32);
  decoder.Reads(Type::kPredicate);
  decoder.Reads(Type::kU32);
  return Ballot;
}

Handler DecodeWarpBarrier(Decoder& decoder) {
  decoder.Require({"warp"});
  decoder.Reads(Type::kU32);
  return Synchronize;
}

}  // namespace

Handler DecodeCollective(Decoder& decoder) {
  const std::string_view op = decoder.opcode();
  Handler (*decode)(Decoder&) = nullptr;
  if (op == "bar") decode = DecodeWarpBarrier;
  if (op == "vote") decode = DecodeBallot;
  if (op == "shfl") decode = DecodeShuffle;
  if (op == "ldmatrix") decode = DecodeLoadMatrices;
  if (op == "stmatrix") decode = DecodeStoreMatrices;
  if (op == "elect") decode = DecodeElect;
  if (op == "mma") decode = DecodeMultiplyMatrices;
  if (decode == nullptr) return nullptr;
  decoder.Require({"sync"});
  decoder.instruction().kind = Instruction::Kind::kCollective;
  return decode(decoder);
}

}  // namespace tenon::kernels::cuda::emulator
