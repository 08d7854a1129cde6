#include "kernels/cuda/emulator/machine/race_detector.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <string_view>
#include <utility>
#include <vector>

namespace tenon::kernels::cuda::emulator {

std::string_view Describe(Hazard hazard) {
  switch (hazard) {
    case Hazard::kNone:
      break;
    case Hazard::kReadAfterWrite:
      return "a read-after-write race";
    case Hazard::kWriteAfterWrite:
      return "a write-after-write race";
    case Hazard::kWriteAfterRead:
      return "a write-after-read race";
    case Hazard::kNeverWritten:
      return "a read of shared memory that the block never wrote";
    case Hazard::kCopyInFlight:
      return "an access to the target of an asynchronous copy that was not "
             "waited for";
    case Hazard::kNotReadOnly:
      return "a non-coherent load of memory that the launch has written";
  }
  return "";
}

void RaceDetector::BeginLaunch(bool has_barriers_for_some_warps) {
  uses_clocks_ = has_barriers_for_some_warps;
  launch_start_ = ++now_;
  released_.clear();
}

void RaceDetector::BeginBlock() {
  BeginInterval();
  block_start_ = interval_start_;
  acquired_.clear();
  arriving_.clear();
}

void RaceDetector::BeginInterval() {
  interval_start_ = now_ + 1;
  if (uses_clocks_) clocks_.Restart(interval_start_);
  Tick(warp_);
}

void RaceDetector::Tick(int agent) {
  ++now_;
  merged_from_ = merged_ = 0;
  if (uses_clocks_) clocks_.AddTime(agent);
}

uint32_t RaceDetector::Merge(uint32_t time) {
  if (time != merged_from_ && time != merged_) {
    Tick(warp_);
    clocks_.Include(time);
    Tick(warp_);
    merged_from_ = time;
    merged_ = now_ - 1;
  }
  return merged_;
}

void RaceDetector::BeginTurn(int warp) {
  warp_ = warp;
  Tick(warp_);
  turn_start_ = now_;
}

void RaceDetector::OnWarpBarrier() {
  if (uses_clocks_) clocks_.KnownTo(warp_)[warp_] = now_;
  Tick(warp_);
}

void RaceDetector::Publish(VectorClock& clock) {
  Join(clock, clocks_.KnownTo(warp_));
  clock[warp_] = now_;
  Tick(warp_);
}

void RaceDetector::OnBlockBarrier() {
  BeginInterval();
  if (arriving_.empty()) return;
  acquired_.insert(acquired_.end(), arriving_.begin(), arriving_.end());
  arriving_.clear();
  std::ranges::sort(acquired_, {}, [](const Period& period) {
    return std::pair(period.start, period.end);
  });
}

void RaceDetector::Release(uint64_t address) {
  released_[address].push_back({block_start_, interval_start_});
}

void RaceDetector::Acquire(uint64_t address) {
  const std::vector<Period>& periods = released_[address];
  arriving_.insert(arriving_.end(), periods.begin(), periods.end());
}

bool RaceDetector::WasAcquired(uint32_t time) const {
  const auto later =
      std::ranges::upper_bound(acquired_, time, {}, &Period::start);
  return later != acquired_.begin() && time < std::prev(later)->end;
}

Hazard RaceDetector::RecordEach(Shadow* shadows, int bytes, Access access,
                                int lane, bool is_shared) {
  for (int i = 0; i < bytes; ++i) {
    const Hazard hazard = RecordByte(shadows[i], access, lane, is_shared);
    if (hazard != Hazard::kNone) return hazard;
  }
  return Hazard::kNone;
}

}  // namespace tenon::kernels::cuda::emulator
