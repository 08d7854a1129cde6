// The state that instructions work on.

#ifndef TENON_KERNELS_CUDA_EMULATOR_MACHINE_WARP_H_
#define TENON_KERNELS_CUDA_EMULATOR_MACHINE_WARP_H_

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>
#include <vector>

#include "kernels/cuda/emulator/machine/barriers.h"
#include "kernels/cuda/emulator/machine/block_memory.h"
#include "kernels/cuda/emulator/machine/program.h"
#include "kernels/cuda/emulator/machine/race_detector.h"

namespace tenon::kernels::cuda::emulator {

// How a register holds a lane's T.
template <typename T>
using Word = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <typename T>
using Words = std::array<Word<T>, kLanes>;

// A narrow integer is extended by its sign, and a predicate is 0 or 1.
template <typename T>
Word<T> ToWord(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<Word<T>>(value);
  } else {
    return static_cast<Word<T>>(value);
  }
}

template <typename T>
T FromWord(Word<T> word) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<T>(word);
  } else {
    return static_cast<T>(word);
  }
}

// Calls visit(lane) for each lane of `mask`, lowest first.
template <typename Visit>
[[gnu::always_inline]] inline void ForEachLane(LaneMask mask, Visit visit) {
  for (; mask != 0; mask &= mask - 1) visit(std::countr_zero(mask));
}

class Warp {
 public:
  // A wgmma that has not been waited for.
  struct Multiplication {
    const Instruction* instruction;
    // How many groups the warp had committed when it started.
    uint32_t group;
    // The descriptors of those operands that are in shared memory.
    uint64_t a;
    uint64_t b;
    bool adds;
  };

  Warp(BlockMemory& memory, std::byte* registers, int first_thread)
      : memory_(memory), registers_(registers), first_thread_(first_thread) {}

  template <typename T = uint32_t>
  Words<T>& operator[](Register place) const {
    return *reinterpret_cast<Words<T>*>(registers_ + place);
  }

  // Sets the lanes of `mask`, and leaves the others.
  template <typename W>
  void Write(Register place, const std::array<W, kLanes>& words,
             LaneMask mask) const {
    Words<W>& target = operator[]<W>(place);
    if (mask == kEveryLane) {
      target = words;
    } else {
      Blend(words, mask, target);
    }
  }

  uint64_t AddressOf(const Address& address, int lane) const {
    if (address.is_wide)
      return operator[]<uint64_t>(address.base)[lane] + address.offset;
    return static_cast<uint32_t>((*this)[address.base][lane] + address.offset);
  }

  // Checks an access by `lane`, and returns the memory; or null, after Fail.
  // With `value`, it is a write of that. `for_several` says that other lanes
  // make the same access.
  template <int kBytes>
  [[gnu::always_inline]] std::byte* Reach(Space space, uint64_t address,
                                          Access access, int lane,
                                          const void* value = nullptr,
                                          bool for_several = false) {
    const BlockMemory::Place place =
        memory_.Locate(space, address, kBytes, first_thread_ + lane);
    if (place.data == nullptr) return Fail(place.fault, lane);
    if (place.shadows == nullptr) return place.data;
    if (value != nullptr && std::memcmp(place.data, value, kBytes) == 0)
      access = Access::kRewrite;
    const int who = for_several ? RaceDetector::kSeveralLanes : lane;
    const Hazard hazard =
        place.is_shared
            ? races().Record<kBytes, true>(place.shadows, access, who)
            : races().Record<kBytes, false>(place.shadows, access, who);
    return hazard == Hazard::kNone ? place.data : Fail(Describe(hazard), lane);
  }

  // Ends a copy whose start raised no fault.
  void Land(const AsyncCopy& copy) {
    std::memcpy(
        Reach<16>(Space::kShared, copy.target, Access::kCopyEnd, copy.lane),
        copy.data.data(), copy.data.size());
  }

  // Ends the launch after this instruction. `fault` is a static string, and
  // the first one counts.
  std::nullptr_t Fail(std::string_view fault, int lane) {
    if (fault_.empty()) {
      fault_ = fault;
      faulting_thread_ = first_thread_ + lane;
    }
    return nullptr;
  }
  std::string_view fault() const { return fault_; }
  int faulting_thread() const { return faulting_thread_; }

  RaceDetector& races() const { return memory_.races; }
  Barriers& barriers() const { return memory_.barriers; }
  // Within its block.
  int index() const { return first_thread_ / kLanes; }

  // An instruction sets this to wait. The warp's turn then ends, and its next
  // one starts with the same instruction, which must clear it to go on.
  bool is_stalled = false;
  // The flag of add.cc and its kin.
  std::array<bool, kLanes> carries{};
  // These two are oldest first.
  std::vector<AsyncCopy> copies;
  std::vector<Multiplication> multiplications;
  std::array<uint32_t, kLanes> committed_groups{};
  uint32_t committed_multiplications = 0;

 private:
  template <typename W>
  [[gnu::noinline]] static void Blend(const std::array<W, kLanes>& words,
                                      LaneMask mask,
                                      std::array<W, kLanes>& target) {
    for (W lane = 0; lane < kLanes; ++lane) {
      const W chosen = -(W{mask} >> lane & 1);
      target[lane] = (words[lane] & chosen) | (target[lane] & ~chosen);
    }
  }

  BlockMemory& memory_;
  std::byte* const registers_;
  const int first_thread_;
  std::string_view fault_;
  int faulting_thread_ = 0;
};

}  // namespace tenon::kernels::cuda::emulator

#endif  // TENON_KERNELS_CUDA_EMULATOR_MACHINE_WARP_H_
