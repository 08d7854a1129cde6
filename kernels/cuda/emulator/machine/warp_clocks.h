// Vector clocks, for a block whose warps synchronize in groups: by named
// barriers or mbarriers. They say which of the accesses since the last block
// barrier are ordered before those of the running warp.

#ifndef TENON_KERNELS_CUDA_EMULATOR_MACHINE_WARP_CLOCKS_H_
#define TENON_KERNELS_CUDA_EMULATOR_MACHINE_WARP_CLOCKS_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace tenon::kernels::cuda::emulator {

// An agent is what makes accesses: a warp, or after those, the asynchronous
// copies that one mbarrier completes.
inline constexpr int kMaxWarps = 32;
inline constexpr int kMaxAgents = 2 * kMaxWarps;

// A time for each agent, or 0.
using VectorClock = std::array<uint32_t, kMaxAgents>;

inline void Join(VectorClock& clock, const VectorClock& other) {
  for (int i = 0; i < kMaxAgents; ++i) clock[i] = std::max(clock[i], other[i]);
}

class WarpClocks {
 public:
  // Forgets everything. The next time to be added is `time`.
  void Restart(uint32_t time) {
    first_time_ = time;
    accesses_.clear();
    known_ = {};
  }

  // Adds the next time, which stands for accesses by `agent`.
  void AddTime(int agent) {
    const auto time = static_cast<uint32_t>(first_time_ + accesses_.size());
    accesses_.emplace_back()[agent] = time;
  }
  // Makes the newest time stand for the accesses of `time` too.
  void Include(uint32_t time) {
    Join(accesses_.back(), accesses_[time - first_time_]);
  }

  // For each agent, the last time whose accesses are ordered before `warp`'s.
  VectorClock& KnownTo(int warp) { return known_[warp]; }

  // Whether some access of `time` is not ordered before those of `warp`. Its
  // own count only if `with_own`, as they do for another of its lanes.
  bool IsConcurrent(uint32_t time, int warp, bool with_own) const {
    const VectorClock& accesses = accesses_[time - first_time_];
    const VectorClock& known = known_[warp];
    int later = 0;
    for (int i = 0; i < kMaxAgents; ++i) later += accesses[i] > known[i];
    return later > (!with_own && accesses[warp] > known[warp] ? 1 : 0);
  }

 private:
  uint32_t first_time_ = 0;
  // By time, from the first.
  std::vector<VectorClock> accesses_;
  std::array<VectorClock, kMaxWarps> known_{};
};

}  // namespace tenon::kernels::cuda::emulator

#endif  // TENON_KERNELS_CUDA_EMULATOR_MACHINE_WARP_CLOCKS_H_
