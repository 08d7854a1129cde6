// Finds data races in a launch, whatever order its threads happen to run in
// here: two accesses are ordered only if CUDA's memory model orders them.
//
// The emulator runs one block at a time, and within it each warp in turn up to
// the next block barrier. A clock ticks at each turn and each warp barrier, so
// the time of an access says which block, barrier interval and warp made it.
// Each byte of memory has a shadow that holds the time and lane of a write and
// of a read.
//
// If a kernel has barriers for some of its warps, turns also end at those, and
// WarpClocks orders the times within a barrier interval. A read of shared
// memory then gets a time that stands for all the reads that it may race with.

#ifndef TENON_KERNELS_CUDA_EMULATOR_MACHINE_RACE_DETECTOR_H_
#define TENON_KERNELS_CUDA_EMULATOR_MACHINE_RACE_DETECTOR_H_

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "kernels/cuda/emulator/machine/warp_clocks.h"

namespace tenon::kernels::cuda::emulator {

enum class Access {
  kRead,
  // By ld.global.nc, whose cache does not see the launch's own writes.
  kReadOnly,
  kWrite,
  // A write of the value that is already there. Threads may race to store
  // equal values, since every order gives the same result.
  kRewrite,
  kAtomic,
  // An asynchronous copy owns its target from its start until it has been
  // waited for.
  kCopyStart,
  kCopyEnd,
};

enum class Hazard {
  kNone,
  kReadAfterWrite,
  kWriteAfterWrite,
  kWriteAfterRead,
  kNeverWritten,
  kCopyInFlight,
  kNotReadOnly,
};

std::string_view Describe(Hazard hazard);

// All zeros for a byte that no kernel has touched.
struct Shadow {
  uint32_t write;
  uint32_t read;

  bool operator==(const Shadow&) const = default;
};

class RaceDetector {
 public:
  // In place of a lane, for a read that several make together.
  static constexpr int kSeveralLanes = 32;

  // Whether the clock is so far on that it should be restarted before the next
  // launch. That takes a new detector, and clearing every shadow.
  bool IsWorn() const { return now_ > kLastTime / 2; }
  // If so, this launch was too long to check.
  bool HasOverflowed() const { return now_ >= kLastTime; }

  void BeginLaunch(bool has_barriers_for_some_warps);
  void BeginBlock();
  void BeginTurn(int warp);
  void OnWarpBarrier();
  void OnBlockBarrier();

  // These three are for barriers for some warps. They take the lanes of a warp
  // as one, so an arrival by one lane publishes the accesses of all.
  //
  // Adds to `clock` what the running warp did, and what it has observed.
  void Publish(VectorClock& clock);
  // Orders what `clock` holds before the accesses that `warp` goes on to make.
  void Observe(int warp, const VectorClock& clock) {
    Join(clocks_.KnownTo(warp), clock);
  }
  // The accesses of act() count as `agent`'s, and are added to `clock`.
  void ActAs(int agent, VectorClock& clock, auto act) {
    Tick(agent);
    act();
    clock[agent] = now_;
    Tick(warp_);
  }

  // An atomic at `address` that releases publishes what its block did before
  // its last barrier. One that acquires orders all that was published there
  // before what its own block does after its next barrier.
  void Release(uint64_t address);
  void Acquire(uint64_t address);

  // Checks and records an access to `kBytes` by a lane of the running warp.
  template <int kBytes, bool kIsShared>
  Hazard Record(Shadow* shadows, Access access, int lane) {
    // The bytes nearly always have one history, and are then judged once.
    uint64_t differences = 0;
    for (int i = 1; i < kBytes; ++i) {
      differences |= std::bit_cast<uint64_t>(shadows[i]) ^
                     std::bit_cast<uint64_t>(shadows[0]);
    }
    if (differences != 0)
      return RecordEach(shadows, kBytes, access, lane, kIsShared);
    Shadow shadow = shadows[0];
    const Hazard hazard = RecordByte(shadow, access, lane, kIsShared);
    if (shadow != shadows[0]) std::fill_n(shadows, kBytes, shadow);
    return hazard;
  }

 private:
  // A stamp is a time, then the atomic flag, then a lane.
  static constexpr uint32_t kLaneBits = 63;
  static constexpr uint32_t kAtomicFlag = 64;
  static constexpr int kTimeShift = 7;
  static constexpr uint32_t kInFlight = ~uint32_t{0};
  static constexpr uint32_t kLastTime = kInFlight >> kTimeShift;

  struct Period {
    uint32_t start;
    uint32_t end;
  };

  bool WasAcquired(uint32_t time) const;
  Hazard RecordEach(Shadow* shadows, int bytes, Access access, int lane,
                    bool is_shared);
  void Tick(int agent);
  void BeginInterval();
  // A time that stands for the accesses of `time` and for the running warp's.
  uint32_t Merge(uint32_t time);

  // Whether nothing orders the stamped access before one by `lane` now.
  bool IsConcurrent(uint32_t stamp, int lane, bool is_shared) const {
    const uint32_t time = stamp >> kTimeShift;
    if (time < block_start_)
      return !is_shared && time >= launch_start_ && !WasAcquired(time);
    if (time < interval_start_) return false;
    const bool is_other_lane =
        (stamp & kLaneBits) != lane || lane == kSeveralLanes;
    if (uses_clocks_) [[unlikely]]
      return clocks_.IsConcurrent(time, warp_, is_other_lane);
    return time < turn_start_ || (time == now_ && is_other_lane);
  }

  // Of two concurrent accesses it keeps the earlier. With block barriers alone,
  // whatever later races with the other races with that one too.
  void Stamp(uint32_t& stamp, uint32_t flag, int lane, bool is_shared) const {
    if (!IsConcurrent(stamp, lane, is_shared)) {
      stamp = now_ << kTimeShift | flag | lane;
    } else if (stamp >> kTimeShift == now_) {
      stamp = (stamp & ~kLaneBits) | kSeveralLanes;
    }
  }

  [[gnu::always_inline]] Hazard RecordByte(Shadow& shadow, Access access,
                                           int lane, bool is_shared) {
    using enum Access;
    if (access == kCopyEnd) {
      shadow.write = now_ << kTimeShift | lane;
      return Hazard::kNone;
    }
    if (shadow.write == kInFlight) return Hazard::kCopyInFlight;
    const uint32_t written = shadow.write >> kTimeShift;
    const bool reads = access == kRead || access == kReadOnly;
    if (is_shared && written < block_start_ && (reads || access == kAtomic))
      return Hazard::kNeverWritten;
    if (access == kReadOnly && written >= launch_start_)
      return Hazard::kNotReadOnly;
    if (IsConcurrent(shadow.write, lane, is_shared)) {
      if (reads) return Hazard::kReadAfterWrite;
      const bool was_atomic = (shadow.write & kAtomicFlag) != 0;
      if (access != (was_atomic ? kAtomic : kRewrite))
        return Hazard::kWriteAfterWrite;
    }
    if (reads && is_shared && uses_clocks_ &&
        IsConcurrent(shadow.read, lane, is_shared)) [[unlikely]] {
      shadow.read =
          Merge(shadow.read >> kTimeShift) << kTimeShift | kSeveralLanes;
    } else if (reads) {
      Stamp(shadow.read, 0, lane, is_shared);
    } else if (IsConcurrent(shadow.read, lane, is_shared)) {
      return Hazard::kWriteAfterRead;
    } else if (access == kCopyStart) {
      shadow.write = kInFlight;
    } else {
      Stamp(shadow.write, access == kAtomic ? kAtomicFlag : 0, lane, is_shared);
    }
    return Hazard::kNone;
  }

  uint32_t now_ = 0;
  uint32_t launch_start_ = 0;
  uint32_t block_start_ = 0;
  // Of the time since the block's last barrier.
  uint32_t interval_start_ = 0;
  uint32_t turn_start_ = 0;
  // The running one.
  int warp_ = 0;
  bool uses_clocks_ = false;
  WarpClocks clocks_;
  // The last call of Merge since the clock ticked, which most repeat.
  uint32_t merged_from_ = 0;
  uint32_t merged_ = 0;
  std::map<uint64_t, std::vector<Period>> released_;
  // By this block: sorted, and those that take effect at its next barrier.
  std::vector<Period> acquired_;
  std::vector<Period> arriving_;
};

}  // namespace tenon::kernels::cuda::emulator

#endif  // TENON_KERNELS_CUDA_EMULATOR_MACHINE_RACE_DETECTOR_H_
