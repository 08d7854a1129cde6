// cp.async, and the TMA's copies of a tensor's box. Each reads its source at
// once, and writes shared memory only when it has been waited for.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "kernels/cuda/emulator/instructions/barriers.h"
#include "kernels/cuda/emulator/instructions/decoder.h"
#include "kernels/cuda/emulator/instructions/fragments.h"
#include "kernels/cuda/emulator/instructions/opcodes.h"
#include "kernels/cuda/emulator/machine/tensor_map.h"
#include "kernels/cuda/emulator/machine/warp.h"

namespace tenon::kernels::cuda::emulator {
namespace {

// Reads the first `bytes` of the 16 at `source`. The rest become zeros.
AsyncCopy StartPiece(Warp& warp, uint64_t target, uint64_t source,
                     uint64_t bytes, int lane) {
  AsyncCopy copy = {lane, warp.committed_groups[lane], target};
  if (bytes == 16) {
    if (const auto* data =
            warp.Reach<16>(Space::kGlobal, source, Access::kRead, lane))
      std::copy_n(data, 16, copy.data.begin());
  } else {
    for (uint64_t i = 0; i < bytes; ++i) {
      if (const auto* data =
              warp.Reach<1>(Space::kGlobal, source + i, Access::kRead, lane))
        copy.data[i] = *data;
    }
  }
  warp.Reach<16>(Space::kShared, target, Access::kCopyStart, lane);
  return copy;
}

// The register is how many bytes to read.
void StartCopy(Warp& warp, const Instruction& instruction, LaneMask mask) {
  const Address& target = instruction.addresses[0];
  const Address& source = instruction.addresses[1];
  ForEachLane(mask, [&](int lane) {
    const uint32_t bytes = warp[instruction.registers[0]][lane];
    if (bytes != 0 && bytes != 16) {
      warp.Fail("a cp.async of a size that is not emulated", lane);
      return;
    }
    warp.copies.push_back(StartPiece(warp, warp.AddressOf(target, lane),
                                     warp.AddressOf(source, lane), bytes,
                                     lane));
  });
}

void CommitCopies(Warp& warp, const Instruction& /*instruction*/,
                  LaneMask mask) {
  ForEachLane(mask, [&](int lane) { ++warp.committed_groups[lane]; });
}

// `detail` is how many of a lane's newest groups may stay in flight.
void WaitForCopies(Warp& warp, const Instruction& instruction, LaneMask mask) {
  std::erase_if(warp.copies, [&](const AsyncCopy& copy) {
    const uint32_t age = warp.committed_groups[copy.lane] - copy.group;
    if ((mask >> copy.lane & 1) == 0 || age <= instruction.detail) return false;
    warp.Land(copy);
    return true;
  });
}

// The mbarrier's phase now waits for each lane's copies too.
void HandCopiesToBarrier(Warp& warp, const Instruction& instruction,
                         LaneMask mask) {
  std::array<MBarrier*, kLanes> barriers{};
  ForEachLane(mask, [&](int lane) {
    barriers[lane] = FindMBarrier(warp, instruction.addresses[0], lane);
  });
  std::erase_if(warp.copies, [&](const AsyncCopy& copy) {
    if (barriers[copy.lane] == nullptr) return false;
    barriers[copy.lane]->copies.push_back(copy);
    return true;
  });
}

bool ReadTensorMap(Warp& warp, uint64_t address, int lane, TensorMap& map) {
  static_assert(sizeof(TensorMap) <= 128);
  const std::byte* first =
      warp.Reach<64>(Space::kGeneric, address, Access::kRead, lane);
  if (first == nullptr || warp.Reach<64>(Space::kGeneric, address + 64,
                                         Access::kRead, lane) == nullptr) {
    return false;
  }
  std::memcpy(&map, first, sizeof(map));
  if (map.magic == TensorMap::kMagic) return true;
  warp.Fail("a tensor map that was not encoded", lane);
  return false;
}

// Starts the copy of the box whose first element is at `corner`, and returns
// its bytes. What lies outside the tensor becomes zeros.
int64_t StartBox(Warp& warp, const TensorMap& map,
                 const std::array<int64_t, TensorMap::kMaxRank>& corner,
                 uint64_t target, int lane, std::vector<AsyncCopy>& copies) {
  const auto element_bytes = static_cast<int64_t>(map.strides[0]);
  const int64_t row_bytes = map.box[0] * element_bytes;
  const auto end = static_cast<int64_t>(map.sizes[0]) * element_bytes;
  int64_t rows = 1;
  for (int axis = 1; axis < map.rank; ++axis) rows *= map.box[axis];
  for (int64_t row = 0; row < rows; ++row) {
    uint64_t source = map.address;
    bool is_inside = true;
    for (int64_t axis = 1, rest = row; axis < map.rank; ++axis) {
      // A negative index becomes too large.
      const uint64_t index = corner[axis] + rest % map.box[axis];
      rest /= map.box[axis];
      is_inside &= index < map.sizes[axis];
      source += index * map.strides[axis];
    }
    for (int64_t byte = 0; byte < row_bytes; byte += 16) {
      const int64_t first = corner[0] * element_bytes + byte;
      copies.push_back(StartPiece(
          warp, Swizzled(target + row * row_bytes + byte, map.swizzle_bytes),
          source + first,
          is_inside && first >= 0 ? std::clamp<int64_t>(end - first, 0, 16) : 0,
          lane));
    }
  }
  return rows * row_bytes;
}

// The addresses are the target, the tensor map and the mbarrier. The registers
// are the box's coordinates, of which there are `detail`.
void StartTensorCopy(Warp& warp, const Instruction& instruction,
                     LaneMask mask) {
  ForEachLane(mask, [&](int lane) {
    const uint64_t target = warp.AddressOf(instruction.addresses[0], lane);
    MBarrier* barrier = FindMBarrier(warp, instruction.addresses[2], lane);
    TensorMap map;
    if (barrier == nullptr ||
        !ReadTensorMap(warp, warp.AddressOf(instruction.addresses[1], lane),
                       lane, map)) {
      return;
    }
    std::array<int64_t, TensorMap::kMaxRank> corner{};
    for (int axis = 0; axis < instruction.detail; ++axis)
      corner[axis] = FromWord<int32_t>(warp[instruction.registers[axis]][lane]);
    if (map.rank != instruction.detail) {
      warp.Fail("a TMA copy whose rank is not its tensor map's", lane);
    } else if (target % 128 != 0 || corner[0] * map.strides[0] % 16 != 0) {
      warp.Fail("a misaligned TMA copy", lane);
    } else {
      barrier->pending_bytes -=
          StartBox(warp, map, corner, target, lane, barrier->copies);
      barrier->Settle();
    }
  });
}

Handler DecodeTensorCopy(Decoder& decoder) {
  decoder.Require(
      {"tensor", "shared::cluster", "global", "mbarrier::complete_tx::bytes"});
  const int rank = 1 + decoder.TakeOneOf({"1d", "2d", "3d", "4d", "5d"});
  decoder.instruction().detail = rank;
  decoder.Addresses(Space::kShared);
  decoder.Addresses(Space::kGeneric);
  decoder.Reads(Type::kS32, rank);
  decoder.Addresses(Space::kShared);
  if (decoder.Take("L2::cache_hint")) decoder.Reads(Type::kU64);
  return StartTensorCopy;
}

}  // namespace

Handler DecodeAsyncCopy(Decoder& decoder) {
  if (decoder.opcode() == "prefetch") {
    decoder.Require({"tensormap"});
    decoder.Addresses(Space::kGeneric);
    return DoNothing;
  }
  if (decoder.opcode() != "cp") return nullptr;
  decoder.Require({"async"});
  if (decoder.Take("bulk")) return DecodeTensorCopy(decoder);
  if (decoder.Take("commit_group")) return CommitCopies;
  if (decoder.Take("wait_group")) {
    decoder.instruction().detail = static_cast<int>(decoder.TakeLiteral());
    return WaitForCopies;
  }
  if (decoder.TakeSpace() != Space::kShared) return nullptr;
  decoder.Addresses(Space::kShared);
  if (decoder.Take("mbarrier")) {
    decoder.Require({"arrive", "b64"});
    return HandCopiesToBarrier;
  }
  decoder.Require({"cg", "global"});
  // A hint to the cache.
  decoder.Take("L2::128B");
  decoder.Addresses(Space::kGlobal);
  if (decoder.TakeLiteral() != 16) return nullptr;
  decoder.Reads(Type::kU32);
  return StartCopy;
}

}  // namespace tenon::kernels::cuda::emulator
