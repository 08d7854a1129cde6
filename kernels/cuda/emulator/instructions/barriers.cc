// Named barriers and mbarriers, by which some of a block's warps synchronize.
// A cluster is always a single block.

#include "kernels/cuda/emulator/instructions/barriers.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>

#include "kernels/cuda/emulator/instructions/decoder.h"
#include "kernels/cuda/emulator/instructions/opcodes.h"

namespace tenon::kernels::cuda::emulator {
namespace {

// The registers are the barrier's number and its threads, of which a warp
// always counts as 32. A warp that waits runs this again until it may go on.
template <bool kWaits>
void ArriveAtNamed(Warp& warp, const Instruction& instruction, LaneMask mask) {
  const int lane = std::countr_zero(mask);
  const uint32_t number = warp[instruction.registers[0]][lane];
  const uint32_t threads = warp[instruction.registers[1]][lane];
  auto& named = warp.barriers().named;
  if (number >= named.size() || threads == 0 || threads % kLanes != 0) {
    warp.Fail("a named barrier with a wrong number or size", lane);
    return;
  }
  NamedBarrier& barrier = named[number];
  const uint32_t own = uint32_t{1} << warp.index();
  if (!warp.is_stalled) {
    if ((barrier.arrived & own) != 0)
      warp.Fail("a warp that arrives twice at a named barrier", lane);
    if (barrier.arrived != 0 && barrier.threads != threads)
      warp.Fail("warps that give a named barrier different sizes", lane);
    barrier.threads = threads;
    barrier.arrived |= own;
    if (kWaits) barrier.waiting |= own;
    warp.races().Publish(barrier.clock);
    if (std::popcount(barrier.arrived) * kLanes == threads) {
      ForEachLane(barrier.waiting, [&](int waiter) {
        warp.races().Observe(waiter, barrier.clock);
      });
      barrier = {};
    }
  }
  warp.is_stalled = (barrier.waiting & own) != 0;
}

Handler DecodeNamed(Decoder& decoder) {
  const int form = decoder.TakeOneOf({"sync", "arrive"});
  decoder.instruction().kind = Instruction::Kind::kCollective;
  decoder.Reads(Type::kU32);
  decoder.Reads(Type::kU32);
  if (form < 0) return nullptr;
  return form == 0 ? ArriveAtNamed<true> : ArriveAtNamed<false>;
}

void Initialize(Warp& warp, const Instruction& instruction, LaneMask mask) {
  ForEachLane(mask, [&](int lane) {
    const uint64_t address = warp.AddressOf(instruction.addresses[0], lane);
    if (warp.Reach<8>(Space::kShared, address, Access::kWrite, lane) == nullptr)
      return;
    const uint32_t arrivals = warp[instruction.registers[0]][lane];
    if (arrivals == 0 || arrivals >= 1 << 20)
      warp.Fail("an mbarrier with a count out of range", lane);
    auto& barriers = warp.barriers().in_memory;
    // Barriers that share an agent can only hide a race.
    const auto agent = static_cast<int>(
        kMaxWarps + barriers.size() % (kMaxAgents - kMaxWarps));
    barriers[address] = {
        .agent = agent, .arrivals = arrivals, .pending_arrivals = arrivals};
  });
}

// With kExpectsBytes, the register has the bytes of copies to wait for.
template <bool kExpectsBytes>
void Arrive(Warp& warp, const Instruction& instruction, LaneMask mask) {
  const MBarrier* told = nullptr;
  ForEachLane(mask, [&](int lane) {
    MBarrier* barrier = FindMBarrier(warp, instruction.addresses[0], lane);
    if (barrier == nullptr) return;
    if (barrier != told) warp.races().Publish(barrier->arriving);
    told = barrier;
    if (kExpectsBytes)
      barrier->pending_bytes += warp[instruction.registers[0]][lane];
    if (--barrier->pending_arrivals < 0)
      warp.Fail("more arrivals than an mbarrier's phase takes", lane);
    barrier->Settle();
  });
}

// The registers are the result, and the parity of the phase. A card may give up
// after a while. This never does, so that counts do not depend on the schedule.
void TryWait(Warp& warp, const Instruction& instruction, LaneMask mask) {
  warp.is_stalled = false;
  const MBarrier* observed = nullptr;
  ForEachLane(mask, [&](int lane) {
    MBarrier* barrier = FindMBarrier(warp, instruction.addresses[0], lane);
    if (barrier == nullptr) return;
    if (barrier->phase % 2 == warp[instruction.registers[1]][lane] % 2) {
      warp.is_stalled = true;
      return;
    }
    warp[instruction.registers[0]][lane] = 1;
    if (barrier == observed) return;
    observed = barrier;
    warp.races().ActAs(barrier->agent, barrier->completed, [&] {
      for (const AsyncCopy& copy : barrier->landing) warp.Land(copy);
    });
    barrier->landing.clear();
    warp.races().Observe(warp.index(), barrier->completed);
  });
}

Handler DecodeMBarrier(Decoder& decoder) {
  decoder.Require({"b64"});
  if (decoder.TakeSpace() != Space::kShared) return nullptr;
  if (decoder.Take("init")) {
    decoder.Addresses(Space::kShared);
    decoder.Reads(Type::kU32);
    return Initialize;
  }
  if (decoder.Take("arrive")) {
    // Only a wait by parity is emulated, so the phase's token has no use.
    if (decoder.TakeName() != "_") return nullptr;
    decoder.Addresses(Space::kShared);
    if (!decoder.Take("expect_tx")) return Arrive<false>;
    decoder.Reads(Type::kU32);
    return Arrive<true>;
  }
  decoder.Require({"try_wait", "parity"});
  decoder.Writes(Type::kPredicate);
  decoder.Addresses(Space::kShared);
  decoder.Reads(Type::kU32);
  // How long to try.
  if (decoder.PartsOfOperand() != 0) decoder.Reads(Type::kU32);
  return TryWait;
}

// The registers are the result, an address, and the block that it is in.
void MapAddress(Warp& warp, const Instruction& instruction, LaneMask mask) {
  ForEachLane(mask, [&](int lane) {
    if (warp[instruction.registers[2]][lane] != 0)
      warp.Fail("an address in a block that the cluster lacks", lane);
  });
  warp.Write(instruction.registers[0], warp[instruction.registers[1]], mask);
}

Handler DecodeMapAddress(Decoder& decoder) {
  decoder.Require({"shared::cluster", "u32"});
  decoder.Writes(Type::kU32);
  decoder.Reads(Type::kU32);
  decoder.Reads(Type::kU32);
  return MapAddress;
}

// These order nothing that the race detector tells apart.
Handler DecodeFence(Decoder& decoder) {
  if (decoder.Take("mbarrier_init")) {
    decoder.Require({"release", "cluster"});
  } else {
    decoder.Require({"proxy", "async", "shared::cta"});
  }
  return DoNothing;
}

}  // namespace

MBarrier* FindMBarrier(Warp& warp, const Address& address, int lane) {
  const uint64_t place = warp.AddressOf(address, lane);
  const auto barrier = warp.barriers().in_memory.find(place);
  if (barrier == warp.barriers().in_memory.end())
    return warp.Fail("an mbarrier that was not initialized", lane);
  return warp.Reach<8>(Space::kShared, place, Access::kAtomic, lane) == nullptr
             ? nullptr
             : &barrier->second;
}

Handler DecodeBarrier(Decoder& decoder) {
  const std::string_view op = decoder.opcode();
  if (op == "fence") return DecodeFence(decoder);
  if (op == "mapa") return DecodeMapAddress(decoder);
  const bool is_named = op == "bar" && decoder.PartsOfOperand(1) != 0;
  if (!is_named && op != "mbarrier") return nullptr;
  decoder.NoteBarrierForSomeWarps();
  return is_named ? DecodeNamed(decoder) : DecodeMBarrier(decoder);
}

}  // namespace tenon::kernels::cuda::emulator
