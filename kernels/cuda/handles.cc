#include "kernels/cuda/handles.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "common/status.h"

namespace tenon::kernels::cuda {

absl::Status ToStatus(cudaError_t error, std::string_view action) {
  if (error == cudaSuccess) return absl::OkStatus();
  // Otherwise a later check would report the same error as its own.
  cudaGetLastError();
  return {
      error == cudaErrorMemoryAllocation ? absl::StatusCode::kResourceExhausted
                                         : absl::StatusCode::kInternal,
      absl::StrCat("CUDA could not ", action, ": ", cudaGetErrorString(error))};
}

absl::StatusOr<Stream> CreateStream() {
  cudaStream_t stream = nullptr;
  TENON_RETURN_IF_ERROR(
      ToStatus(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking),
               "create a stream"));
  return Stream(stream);
}

absl::StatusOr<Event> CreateEvent() {
  cudaEvent_t event = nullptr;
  TENON_RETURN_IF_ERROR(
      ToStatus(cudaEventCreateWithFlags(
                   &event, cudaEventDisableTiming | cudaEventBlockingSync),
               "create an event"));
  return Event(event);
}

absl::StatusOr<Memory> AllocateOnDevice(int64_t bytes) {
  void* data = nullptr;
  TENON_RETURN_IF_ERROR(
      ToStatus(cudaMalloc(&data, std::max<int64_t>(bytes, 1)),
               absl::StrCat("allocate ", bytes, " bytes on the GPU")));
  return Memory(static_cast<std::byte*>(data), cudaFree);
}

absl::StatusOr<Memory> AllocatePinned(int64_t bytes) {
  void* data = nullptr;
  TENON_RETURN_IF_ERROR(
      ToStatus(cudaMallocHost(&data, std::max<int64_t>(bytes, 1)),
               absl::StrCat("pin ", bytes, " bytes of host memory")));
  return Memory(static_cast<std::byte*>(data), cudaFreeHost);
}

}  // namespace tenon::kernels::cuda
