// The emulated GPU that stands behind the runtime's and cuBLASLt's calls.

#ifndef TENON_KERNELS_CUDA_EMULATOR_RUNTIME_CARD_H_
#define TENON_KERNELS_CUDA_EMULATOR_RUNTIME_CARD_H_

#include <cuda_runtime_api.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "kernels/cuda/emulator/machine/allocations.h"
#include "kernels/cuda/emulator/machine/interpreter.h"
#include "kernels/cuda/emulator/runtime/modules.h"

namespace tenon::kernels::cuda::emulator {

// An H100's, but for the size of the memory.
inline constexpr int kMultiprocessors = 132;
inline constexpr int64_t kMemoryBytes = int64_t{24} << 30;
inline constexpr int64_t kSharedBytesPerMultiprocessor = 228 << 10;
inline constexpr int64_t kMaxSharedBytesPerBlock = 227 << 10;
// Unless a kernel has asked for more.
inline constexpr int64_t kDefaultSharedBytesPerBlock = 48 << 10;

// Something that a stream does. An error is a fault of the card.
using Work = std::function<absl::Status()>;

// A kernel or a matmul that has run.
struct LaunchRecord {
  std::string name;
  // Warp instructions. Empty for cuBLASLt's, whose code is not interpreted.
  std::vector<int64_t> instructions_by_block;
  bool is_from_graph = false;
};

}  // namespace tenon::kernels::cuda::emulator

// The runtime's headers leave these for an implementation to define.
// NOLINTBEGIN(readability-identifier-naming)
struct CUgraph_st {
  std::vector<tenon::kernels::cuda::emulator::Work> nodes;
};

struct CUstream_st {
  std::deque<tenon::kernels::cuda::emulator::Work> queue;
  // How much work has ever been queued.
  uint64_t queued = 0;
  // Set while it is being captured.
  std::unique_ptr<CUgraph_st> capture;
  bool capture_is_invalid = false;
};
// NOLINTEND(readability-identifier-naming)

namespace tenon::kernels::cuda::emulator {

// A stream runs its work as late as the API allows, which is when the host
// waits for it. So a host that counts on a fast card gets a wrong answer here.
class Card {
 public:
  // The process's one card, locked for as long as this lives.
  class Locked {
   public:
    Locked();
    Card* operator->() const { return &card_; }
    Card& operator*() const { return card_; }

   private:
    Card& card_;
    std::lock_guard<std::recursive_mutex> lock_;
  };

  // Records a broken rule, and writes it to standard error. As on a real card
  // the first one lasts: no more work runs, and every wait fails.
  cudaError_t Fault(std::string_view description);
  // Empty if there has been none.
  const std::string& fault() const { return fault_; }
  cudaError_t status() const {
    return fault_.empty() ? cudaSuccess : cudaErrorLaunchFailure;
  }
  // Returns it, and lets work run again.
  std::string TakeFault() { return std::exchange(fault_, {}); }

  cudaStream_t CreateStream();
  cudaError_t DestroyStream(cudaStream_t stream);
  // False for the default stream, which is not emulated.
  bool HasStream(cudaStream_t stream) const {
    return streams_.contains(stream);
  }

  // Adds to the stream, or to the graph that it is capturing.
  cudaError_t Queue(cudaStream_t stream, Work work);
  // Runs the first `count` of all the work that the stream has ever had.
  cudaError_t RunUpTo(cudaStream_t stream, uint64_t count);
  // Runs everything. It breaks any capture.
  cudaError_t Synchronize();

  // Tells the observer of a launch. If TENON_EMULATOR_LOG names a file, it also
  // appends a line with the name, the instructions and "graph" or "direct".
  void Report(std::string name, std::vector<int64_t> instructions_by_block);

  int64_t FreeBytes() const {
    return kMemoryBytes - graph_bytes -
           static_cast<int64_t>(memory.total_bytes());
  }

  Allocations memory;
  Allocations pinned_memory;
  Modules modules{memory};
  Interpreter interpreter{memory};
  // Of the device's memory, for uploaded graphs.
  int64_t graph_bytes = 0;
  bool is_replaying = false;
  std::function<void(const LaunchRecord&)> observer;

 private:
  Card() = default;

  std::recursive_mutex mutex_;
  std::set<cudaStream_t> streams_;
  std::string fault_;
};

}  // namespace tenon::kernels::cuda::emulator

#endif  // TENON_KERNELS_CUDA_EMULATOR_RUNTIME_CARD_H_
