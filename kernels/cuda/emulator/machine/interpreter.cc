#include "kernels/cuda/emulator/machine/interpreter.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/index.h"
#include "kernels/cuda/emulator/machine/block_memory.h"
#include "kernels/cuda/emulator/machine/warp.h"

namespace tenon::kernels::cuda::emulator {
namespace {

Axes Unflatten(int64_t index, const Axes& sizes) {
  return {static_cast<uint32_t>(index % sizes[0]),
          static_cast<uint32_t>(index / sizes[0] % sizes[1]),
          static_cast<uint32_t>(index / sizes[0] / sizes[1])};
}

// Steers the lanes of one warp through the code. Lanes that a branch has parted
// form paths. The path that is furthest behind runs first, so that paths meet
// again where their code does.
class WarpRunner {
 public:
  WarpRunner(const KernelLaunch& launch, BlockMemory& memory,
             std::byte* registers, int first_thread)
      : launch_(launch),
        code_(launch.program->code),
        first_thread_(first_thread),
        warp_(memory, registers, first_thread) {
    for (const Preset& preset : launch.program->presets) Set(preset, {});
  }

  void BeginBlock(const Axes& block) {
    for (const Preset& preset : launch_.program->presets) {
      if (preset.source == Preset::Source::kBlockIndex) Set(preset, block);
    }
    const int64_t threads = Volume(launch_.block) - first_thread_;
    live_ = threads >= kLanes ? kEveryLane : (LaneMask{1} << threads) - 1;
    paths_.assign({{0, live_}});
    executed_ = 0;
  }

  // Runs until the warp has ended, faulted, stalled or reached a block barrier.
  void TakeTurn() {
    warp_.races().BeginTurn(warp_.index());
    while (!paths_.empty() && barrier_ == nullptr && warp_.fault().empty()) {
      const auto path = std::ranges::find_if(paths_, [&](const Path& next) {
        return !next.waits || next.lanes == live_;
      });
      if (path == paths_.end()) {
        last_ = &code_[paths_.front().place];
        warp_.Fail("a deadlock: other lanes wait at another instruction",
                   std::countr_zero(paths_.front().lanes));
        return;
      }
      const Path chosen = *path;
      const auto next = paths_.erase(path);
      Follow(chosen, next == paths_.end() ? -1 : next->place);
      if (warp_.is_stalled) return;
    }
  }

  void PassBarrier() { barrier_ = nullptr; }

  // A block may end before its last copies are waited for.
  void EndBlock() {
    for (const AsyncCopy& copy : warp_.copies) warp_.Land(copy);
    warp_.copies.clear();
    warp_.multiplications.clear();
  }

  // The block barrier that the warp waits at, if any.
  const Instruction* barrier() const { return barrier_; }
  int64_t executed() const { return executed_; }
  Warp& warp() { return warp_; }
  const Instruction& last_instruction() const { return *last_; }

 private:
  struct Path {
    int place;
    LaneMask lanes;
    // For the other lanes, at a collective instruction or a barrier.
    bool waits = false;
  };

  uint64_t ValueOf(const Preset& preset, const Axes& block, int lane) const {
    switch (preset.source) {
      case Preset::Source::kLiteral:
        break;
      case Preset::Source::kDynamicSharedAddress:
        return launch_.program->static_shared_bytes;
      case Preset::Source::kLane:
        return lane;
      case Preset::Source::kThreadIndex:
        return Unflatten(first_thread_ + lane, launch_.block)[preset.value];
      case Preset::Source::kBlockSize:
        return launch_.block[preset.value];
      case Preset::Source::kBlockIndex:
        return block[preset.value];
      case Preset::Source::kGridSize:
        return launch_.grid[preset.value];
    }
    return preset.value;
  }

  void Set(const Preset& preset, const Axes& block) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const uint64_t value = ValueOf(preset, block, lane);
      if (preset.is_wide) {
        warp_.operator[]<uint64_t>(preset.target)[lane] = value;
      } else {
        warp_[preset.target][lane] = value;
      }
    }
  }

  // Keeps the paths sorted, with one for each place.
  void Add(Path path) {
    if (path.lanes == 0) return;
    const auto next =
        std::ranges::lower_bound(paths_, path.place, {}, &Path::place);
    if (next != paths_.end() && next->place == path.place) {
      next->lanes |= path.lanes;
    } else {
      paths_.insert(next, path);
    }
  }

  LaneMask Guarded(const Instruction& instruction, LaneMask lanes) const {
    if (instruction.guard == kNoRegister) return lanes;
    const Words<bool>& guard = warp_[instruction.guard];
    LaneMask set = 0;
    for (uint32_t lane = 0; lane < kLanes; ++lane)
      set |= LaneMask{guard[lane] != 0} << lane;
    return lanes & (instruction.guard_is_negated ? ~set : set);
  }

  // Runs a path until it parts, ends, waits or reaches `meeting_place`.
  void Follow(Path path, int meeting_place) {
    using enum Instruction::Kind;
    const LaneMask lanes = path.lanes;
    int place = path.place;
    for (; place != meeting_place && warp_.fault().empty(); ++place) {
      const Instruction& instruction = code_[place];
      last_ = &instruction;
      const Instruction::Kind kind = instruction.kind;
      const LaneMask mask = Guarded(instruction, lanes);
      const bool is_joint = kind == kCollective || kind == kBlockBarrier;
      if (is_joint && mask != 0 && lanes != live_)
        return Add({place, lanes, /*waits=*/true});
      executed_ += kind != kImplied;
      if (mask == 0) continue;
      if (is_joint && mask != lanes) {
        warp_.Fail("a collective instruction that some lanes skip",
                   std::countr_zero(mask));
      } else if (instruction.handler != nullptr) {
        instruction.handler(warp_, instruction, mask);
        if (warp_.is_stalled) [[unlikely]] {
          --executed_;
          break;
        }
      } else if (kind == kBranch && mask == live_) {
        place = instruction.detail - 1;
      } else {
        if (kind == kBranch) Add({instruction.detail, mask});
        if (kind == kExit) live_ &= ~mask;
        if (kind == kBlockBarrier) barrier_ = &instruction;
        return Add({place + 1, kind == kBlockBarrier ? lanes : lanes & ~mask});
      }
    }
    Add({place, lanes});
  }

  const KernelLaunch& launch_;
  const std::span<const Instruction> code_;
  const int first_thread_;
  Warp warp_;
  // The lanes that have not ended.
  LaneMask live_ = 0;
  std::vector<Path> paths_;
  const Instruction* barrier_ = nullptr;
  const Instruction* last_ = nullptr;
  int64_t executed_ = 0;
};

absl::Status FaultOf(WarpRunner& runner, const Program& program,
                     const Axes& block) {
  const Statement& statement = *runner.last_instruction().statement;
  std::string source;
  if (const auto file = program.module->files.find(statement.file);
      file != program.module->files.end()) {
    source =
        absl::StrCat(" (", file->second.substr(file->second.rfind('/') + 1),
                     ":", statement.line, ")");
  }
  return absl::InternalError(absl::StrCat(
      runner.warp().fault(), ", in ", program.name, " at ", statement.name,
      source, ", by thread ", runner.warp().faulting_thread(), " of block (",
      absl::StrJoin(block, ", "), ")"));
}

// Gives the warps turns until each has ended or waits at the block barrier.
// Returns the first that faults, if any.
WarpRunner* RunToBarrier(std::span<WarpRunner> runners, RaceDetector& races) {
  while (true) {
    WarpRunner* stalled = nullptr;
    bool has_moved = false;
    for (WarpRunner& runner : runners) {
      const int64_t before = runner.executed();
      runner.TakeTurn();
      has_moved |= runner.executed() != before;
      if (races.HasOverflowed())
        runner.warp().Fail("a launch that is too long to check", 0);
      if (!runner.warp().fault().empty()) return &runner;
      if (stalled == nullptr && runner.warp().is_stalled) stalled = &runner;
    }
    if (stalled == nullptr) return nullptr;
    if (!has_moved) {
      stalled->warp().Fail("a deadlock: no warp is left to end this wait", 0);
      return stalled;
    }
  }
}

absl::StatusOr<int64_t> RunBlock(const Program& program, const Axes& block,
                                 std::span<WarpRunner> runners,
                                 BlockMemory& memory) {
  memory.races.BeginBlock();
  if (program.has_barriers_for_some_warps) memory.barriers = {};
  for (WarpRunner& runner : runners) runner.BeginBlock(block);
  while (true) {
    if (WarpRunner* faulty = RunToBarrier(runners, memory.races))
      return FaultOf(*faulty, program, block);
    const Instruction* barrier = nullptr;
    for (WarpRunner& runner : runners) {
      if (barrier == nullptr) barrier = runner.barrier();
      if (runner.barrier() != nullptr && runner.barrier() != barrier) {
        runner.warp().Fail("warps that wait at different barriers", 0);
        return FaultOf(runner, program, block);
      }
      runner.PassBarrier();
    }
    if (barrier == nullptr) break;
    memory.races.OnBlockBarrier();
  }
  for (const auto& [address, barrier] : memory.barriers.in_memory) {
    for (const AsyncCopy& copy : barrier.copies) runners[0].warp().Land(copy);
    for (const AsyncCopy& copy : barrier.landing) runners[0].warp().Land(copy);
  }
  int64_t executed = 0;
  for (WarpRunner& runner : runners) {
    runner.EndBlock();
    executed += runner.executed();
  }
  return executed;
}

template <typename T>
std::span<T> AtLeast(std::vector<T>& buffer, size_t size) {
  if (buffer.size() < size) buffer.resize(size);
  return std::span(buffer).first(size);
}

}  // namespace

absl::StatusOr<std::vector<int64_t>> Interpreter::Run(KernelLaunch launch) {
  if (races_.IsWorn()) {
    races_ = {};
    global_.ClearShadows();
    shared_shadows_.clear();
  }
  const Program& program = *launch.program;
  const int64_t threads = Volume(launch.block);
  const int64_t shared_bytes =
      program.static_shared_bytes + launch.dynamic_shared_bytes;
  Barriers barriers;
  BlockMemory memory = {
      .global = global_,
      .races = races_,
      .barriers = barriers,
      .parameters = launch.parameters,
      .shared = AtLeast(shared_, shared_bytes),
      .shared_shadows = AtLeast(shared_shadows_, shared_bytes),
      .locals = AtLeast(locals_, threads * program.local_bytes),
      .local_bytes = static_cast<uint64_t>(program.local_bytes)};

  const int64_t warps = CeilDiv(threads, kLanes);
  auto* registers = reinterpret_cast<std::byte*>(
      AtLeast(registers_, warps * program.register_bytes / sizeof(CacheLine))
          .data());
  std::vector<WarpRunner> runners;
  runners.reserve(warps);
  for (int warp = 0; warp < warps; ++warp) {
    runners.emplace_back(launch, memory,
                         registers + warp * program.register_bytes,
                         warp * kLanes);
  }

  races_.BeginLaunch(program.has_barriers_for_some_warps);
  std::vector<int64_t> executed(Volume(launch.grid));
  std::vector<int64_t> order(executed.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, block_order_);
  for (const int64_t index : order) {
    const absl::StatusOr<int64_t> count =
        RunBlock(program, Unflatten(index, launch.grid), runners, memory);
    if (!count.ok()) {
      // Copies may be left in flight.
      shared_shadows_.clear();
      return count.status();
    }
    executed[index] = *count;
  }
  return executed;
}

}  // namespace tenon::kernels::cuda::emulator
