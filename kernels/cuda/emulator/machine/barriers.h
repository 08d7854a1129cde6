// The state of the barriers that some of a block's warps use among themselves.
// instructions/barriers.cc gives it its meaning.

#ifndef TENON_KERNELS_CUDA_EMULATOR_MACHINE_BARRIERS_H_
#define TENON_KERNELS_CUDA_EMULATOR_MACHINE_BARRIERS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "kernels/cuda/emulator/machine/warp_clocks.h"

namespace tenon::kernels::cuda::emulator {

// 16 bytes of an asynchronous copy, on their way to shared memory.
struct AsyncCopy {
  int lane;
  // How many groups of cp.async the lane had committed when it started.
  uint32_t group;
  uint64_t target;
  std::array<std::byte, 16> data;
};

// That of bar.sync and bar.arrive with a number of threads.
struct NamedBarrier {
  uint32_t threads = 0;
  // Masks of the warps that have arrived, and of those of them that wait.
  uint32_t arrived = 0;
  uint32_t waiting = 0;
  // What the arrivals have published.
  VectorClock clock{};
};

struct MBarrier {
  // Ends the phase if it expects no more arrivals and no more bytes.
  void Settle() {
    if (pending_arrivals != 0 || pending_bytes != 0) return;
    ++phase;
    pending_arrivals = arrivals;
    Join(completed, arriving);
    landing.insert(landing.end(), copies.begin(), copies.end());
    copies.clear();
  }

  // The one that its copies are made by.
  int agent = 0;
  // In each phase.
  int64_t arrivals = 0;
  uint32_t phase = 0;
  int64_t pending_arrivals = 0;
  int64_t pending_bytes = 0;
  // What has been published up to now, and up to the end of the last phase.
  VectorClock arriving{};
  VectorClock completed{};
  // Those of this phase, and those of earlier ones, which land as late as they
  // can: when the first warp has waited for them.
  std::vector<AsyncCopy> copies;
  std::vector<AsyncCopy> landing;
};

struct Barriers {
  std::array<NamedBarrier, 16> named;
  // By their addresses in shared memory.
  std::map<uint64_t, MBarrier> in_memory;
};

}  // namespace tenon::kernels::cuda::emulator

#endif  // TENON_KERNELS_CUDA_EMULATOR_MACHINE_BARRIERS_H_
