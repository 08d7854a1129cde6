#ifndef TENON_KERNELS_CUDA_EMULATOR_MACHINE_BLOCK_MEMORY_H_
#define TENON_KERNELS_CUDA_EMULATOR_MACHINE_BLOCK_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/cuda/emulator/machine/allocations.h"
#include "kernels/cuda/emulator/machine/barriers.h"
#include "kernels/cuda/emulator/machine/program.h"
#include "kernels/cuda/emulator/machine/race_detector.h"
#include "kernels/cuda/emulator/ptx/syntax.h"

namespace tenon::kernels::cuda::emulator {

// What cvta adds to an address in `space` to make it generic. A global address
// is a pointer of the host's, and so lies below all other windows.
constexpr uint64_t WindowOf(Space space) {
  if (space == Space::kGeneric || space == Space::kGlobal) return 0;
  return static_cast<uint64_t>(space) << 56;
}

// All the memory that the running block can reach. It owns none of it.
struct BlockMemory {
  // A place in memory that is aligned and in bounds, or else a fault.
  struct Place {
    std::byte* data = nullptr;
    // Null for memory that threads cannot race on.
    Shadow* shadows = nullptr;
    bool is_shared = false;
    // Set if `data` is null.
    const char* fault = nullptr;
  };

  [[gnu::always_inline]] Place Locate(Space space, uint64_t address,
                                      uint64_t bytes, int thread) {
    if (address % bytes != 0) return {.fault = "a misaligned address"};
    if (space == Space::kGeneric) {
      space = address >> 56 == 0 ? Space::kGlobal
                                 : static_cast<Space>(address >> 56);
      address -= WindowOf(space);
    }
    const auto fits = [&](uint64_t size) {
      return address < size && bytes <= size - address;
    };
    if (space == Space::kShared) {
      if (!fits(shared.size()))
        return {.fault = "an access outside shared memory"};
      return {&shared[address], &shared_shadows[address], true};
    }
    if (space == Space::kLocal) {
      if (!fits(local_bytes))
        return {.fault = "an access outside local memory"};
      return {&locals[thread * local_bytes + address]};
    }
    if (space == Space::kParameter) {
      if (!fits(parameters.size()))
        return {.fault = "an access outside the parameters"};
      return {&parameters[address]};
    }
    if (!recent.Holds(address, bytes)) {
      const Allocation* found = global.Find(address, bytes);
      if (found == nullptr) return {.fault = "an access outside device memory"};
      recent = *found;
    }
    const uint64_t offset = address - reinterpret_cast<uint64_t>(recent.data);
    return {recent.data + offset, recent.shadows + offset};
  }

  const Allocations& global;
  RaceDetector& races;
  Barriers& barriers;
  std::span<std::byte> parameters;
  std::span<std::byte> shared;
  std::span<Shadow> shared_shadows;
  // `local_bytes` for each thread.
  std::span<std::byte> locals;
  uint64_t local_bytes;
  // Of the last global access, which the next one mostly shares.
  Allocation recent;
};

}  // namespace tenon::kernels::cuda::emulator

#endif  // TENON_KERNELS_CUDA_EMULATOR_MACHINE_BLOCK_MEMORY_H_
