// The rules of streams, graphs and launches, as the CUDA Runtime API gives
// them.

#include <cuda_runtime_api.h>
#include <fatbinary_section.h>

#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kernels/cuda/emulator/runtime/card.h"
#include "kernels/cuda/emulator/testing/ptx_runner.h"

namespace tenon::kernels::cuda::emulator {
namespace {

using ::testing::HasSubstr;

// Registers a kernel that adds 1 to the first word, and returns its function.
const void* Increment() {
  static const struct {
    uint32_t file[4] = {0xBA55ED50, 16 << 16, 64 + 1024};
    uint32_t entry[16] = {1, 64, 1024};
    std::array<char, 1024> text = [] {
      std::array<char, 1024> chars{};
      ModuleWith("atom.global.add.u32 %r9, [%rd0], 1;")
          .copy(chars.data(), 1023);
      return chars;
    }();
  } binary;
  static const __fatBinC_Wrapper_t wrapper = {
      .data = reinterpret_cast<const unsigned long long*>(&binary)};
  Card::Locked()->modules.Register(&wrapper, &wrapper, "test");
  return &wrapper;
}

class RuntimeTest : public testing::Test {
 protected:
  RuntimeTest() {
    cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking);
    cudaMalloc(reinterpret_cast<void**>(&device_), sizeof(int));
    cudaMallocHost(reinterpret_cast<void**>(&pinned_), sizeof(int));
  }
  ~RuntimeTest() override {
    cudaStreamDestroy(stream_);
    TakeFault();
    cudaFree(device_);
    cudaFreeHost(pinned_);
  }

  static std::string TakeFault() { return Card::Locked()->TakeFault(); }

  cudaError_t Copy(int* to, const int* from) {
    return cudaMemcpyAsync(to, from, sizeof(int), cudaMemcpyDefault, stream_);
  }
  int Read() {
    int value = -1;
    Copy(&value, device_);
    return value;
  }
  cudaError_t Launch(dim3 grid, dim3 block, size_t shared_bytes = 0) {
    const cudaLaunchConfig_t config = {grid, block, shared_bytes, stream_};
    void* arguments[] = {static_cast<void*>(&device_)};
    return cudaLaunchKernelExC(&config, Increment(), arguments);
  }
  void BeginCapture() {
    cudaStreamBeginCapture(stream_, cudaStreamCaptureModeRelaxed);
  }

  cudaStream_t stream_ = nullptr;
  int* device_ = nullptr;
  int* pinned_ = nullptr;
};

TEST_F(RuntimeTest, APinnedBufferIsInUseUntilItsCopyIsWaitedFor) {
  *pinned_ = 1;
  Copy(device_, pinned_);
  ASSERT_EQ(cudaStreamSynchronize(stream_), cudaSuccess);
  *pinned_ = 2;
  EXPECT_EQ(Read(), 1);

  Copy(device_, pinned_);
  *pinned_ = 3;
  EXPECT_EQ(cudaStreamSynchronize(stream_), cudaErrorLaunchFailure);
  EXPECT_THAT(TakeFault(), HasSubstr("pinned buffer that changed"));
}

TEST_F(RuntimeTest, APageableBufferIsFreeAtOnce) {
  int value = 1;
  Copy(device_, &value);
  value = 2;
  EXPECT_EQ(Read(), 1);
}

TEST_F(RuntimeTest, WaitingForAnEventRunsOnlyWhatCameBeforeIt) {
  cudaEvent_t event = nullptr;
  cudaEventCreateWithFlags(&event, 0);
  Launch(1, 1);
  Copy(pinned_, device_);
  cudaEventRecord(event, stream_);
  Launch(1, 1);
  Copy(pinned_, device_);
  EXPECT_EQ(*pinned_, 0);
  cudaEventSynchronize(event);
  EXPECT_EQ(*pinned_, 1);
  cudaEventDestroy(event);
}

TEST_F(RuntimeTest, AFaultLastsAndStopsTheWorkBehindIt) {
  cudaMemsetAsync(device_, 0, 2 * sizeof(int), stream_);
  Launch(1, 1);
  EXPECT_EQ(cudaStreamSynchronize(stream_), cudaErrorLaunchFailure);
  EXPECT_EQ(cudaStreamSynchronize(stream_), cudaErrorLaunchFailure);
  EXPECT_THAT(TakeFault(), HasSubstr("memset of 8 bytes outside"));
  EXPECT_EQ(Read(), 0);
}

TEST_F(RuntimeTest, LaunchesKeepToTheLimitsOfAnH100) {
  const auto fault_of = [&](dim3 grid, dim3 block, size_t shared_bytes = 0) {
    Launch(grid, block, shared_bytes);
    return TakeFault();
  };
  EXPECT_EQ(fault_of(1, 1024), "");
  EXPECT_THAT(fault_of(1, 1025), HasSubstr("size of a block"));
  EXPECT_THAT(fault_of(1, {1, 1, 65}), HasSubstr("size of a block"));
  EXPECT_THAT(fault_of(0, 1), HasSubstr("size of a grid"));
  EXPECT_THAT(fault_of({1, 65536}, 1), HasSubstr("size of a grid"));
  // The kernel has 1 KiB of its own.
  EXPECT_EQ(fault_of(1, 1, 47 << 10), "");
  EXPECT_THAT(fault_of(1, 1, 48 << 10), HasSubstr("opted in"));
  constexpr auto kLimit = cudaFuncAttributeMaxDynamicSharedMemorySize;
  EXPECT_NE(cudaFuncSetAttribute(Increment(), kLimit, 227 << 10), cudaSuccess);
  EXPECT_EQ(cudaFuncSetAttribute(Increment(), kLimit, 226 << 10), cudaSuccess);
  EXPECT_EQ(fault_of(1, 1, 226 << 10), "");
}

TEST_F(RuntimeTest, AGraphRunsOnlyWhenLaunchedAndKeepsItsArguments) {
  BeginCapture();
  Launch(1, 1);
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(stream_, &graph), cudaSuccess);
  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiate(&executable, graph, 0);
  cudaGraphDestroy(graph);
  EXPECT_EQ(Read(), 0);
  int* const argument = std::exchange(device_, nullptr);
  for (int i = 0; i < 2; ++i) cudaGraphLaunch(executable, stream_);
  cudaGraphExecDestroy(executable);
  device_ = argument;
  EXPECT_EQ(Read(), 2);
}

TEST_F(RuntimeTest, ACaptureAllowsNoWaitAndNoPageableCopy) {
  cudaGraph_t graph = nullptr;
  BeginCapture();
  EXPECT_EQ(cudaStreamSynchronize(stream_), cudaErrorStreamCaptureUnsupported);
  EXPECT_EQ(cudaStreamEndCapture(stream_, &graph),
            cudaErrorStreamCaptureInvalidated);

  BeginCapture();
  Read();
  EXPECT_THAT(TakeFault(), HasSubstr("pageable memory in a graph"));
  cudaStreamEndCapture(stream_, &graph);
  cudaGraphDestroy(graph);
}

}  // namespace
}  // namespace tenon::kernels::cuda::emulator
