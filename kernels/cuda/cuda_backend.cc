#include "kernels/cuda/cuda_backend.h"

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "kernels/api/op_label.h"
#include "kernels/cuda/attention/attention.h"
#include "kernels/cuda/attention/attention_plan.h"
#include "kernels/cuda/attention/kv_write.h"
#include "kernels/cuda/common/capture.h"
#include "kernels/cuda/common/card_memory.h"
#include "kernels/cuda/common/decode_buckets.h"
#include "kernels/cuda/common/handles.h"
#include "kernels/cuda/common/profiler_range.h"
#include "kernels/cuda/device.h"
#include "kernels/cuda/device_info.h"
#include "kernels/cuda/exported/cuda_device.h"
#include "kernels/cuda/graph_replay.h"
#include "kernels/cuda/lora/lora.h"
#include "kernels/cuda/matmul/cublas_lt.h"
#include "kernels/cuda/matmul/matmul.h"
#include "kernels/cuda/op_support.h"
#include "kernels/cuda/pinned_uploader.h"
#include "kernels/cuda/recurrent/recurrent.h"
#include "kernels/cuda/rowwise/images.h"
#include "kernels/cuda/rowwise/rowwise.h"
#include "kernels/cuda/sampling/sampling.h"

namespace tenon::kernels::cuda {
namespace {

using PreparedKernel = absl::StatusOr<std::unique_ptr<Kernel>>;

// Between them, these launch every kernel of an op that is not a matmul.
constexpr StepShape kEveryKindOfStep[] = {
    {.num_tokens = 1, .num_chunks = 1, .num_outputs = 1, .longest_chunk = 1},
    {.num_tokens = 2, .num_chunks = 1, .num_outputs = 1, .longest_chunk = 2}};

// For the ops that have one kernel and nothing to choose.
template <typename SimpleOp>
class SimpleKernel : public Kernel {
 public:
  SimpleKernel(const SimpleOp& op, cudaStream_t stream)
      : op_(op), stream_(stream) {}

  absl::Status Launch(const StepShape& step) override {
    return ToStatus(cuda::Launch(op_, step, stream_), "launch a kernel");
  }

 private:
  const SimpleOp op_;
  cudaStream_t stream_;
};

class EventFence : public Fence {
 public:
  EventFence(Event event, cudaStream_t stream)
      : event_(std::move(event)), stream_(stream) {}

  absl::Status Record() override {
    return ToStatus(cudaEventRecord(event_.get(), stream_), "record an event");
  }
  absl::Status Wait() override {
    return ToStatus(cudaEventSynchronize(event_.get()), "finish queued work");
  }

 private:
  const Event event_;
  cudaStream_t stream_;
};

class CudaBackend : public Backend {
 public:
  CudaBackend(DeviceInfo info, const Tuning& tuning, bool deterministic,
              Stream stream, CublasLt cublas, Attentions attentions)
      : info_(std::move(info)),
        stream_(std::move(stream)),
        matmuls_(std::move(cublas), tuning, deterministic, stream_.get()),
        attentions_(std::move(attentions)) {}

  const DeviceInfo& info() const override { return info_; }

  absl::StatusOr<Memory> Allocate(int64_t bytes) override {
    return AllocateZeroed(bytes, stream());
  }

  absl::StatusOr<Memory> AllocateStaging(int64_t bytes) override {
    return AllocatePinned(bytes);
  }

  absl::Status Upload(const void* host, int64_t bytes, void* device) override {
    return ToStatus(
        cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, stream()),
        "copy to the GPU");
  }

  absl::Status Download(const void* device, int64_t bytes,
                        void* host) override {
    return ToStatus(
        cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, stream()),
        "copy from the GPU");
  }

  absl::StatusOr<std::unique_ptr<Fence>> CreateFence() override {
    TENON_ASSIGN_OR_RETURN(Event event, CreateEvent());
    return std::make_unique<EventFence>(std::move(event), stream());
  }

  // A weight matrix is plain row-major.
  absl::Status WriteWeightRows(const WeightMatrix& matrix, int64_t first_row,
                               int64_t num_rows,
                               const void* host_rows) override {
    const ProfilerRange range("UploadWeights");
    const int64_t row_bytes = matrix.columns * SizeOf(matrix.dtype);
    return uploader_.Upload(
        static_cast<const std::byte*>(host_rows), num_rows * row_bytes,
        static_cast<std::byte*>(matrix.data) + first_row * row_bytes);
  }

  absl::Status WriteBytes(const void* host, int64_t bytes,
                          void* device) override {
    return uploader_.Upload(static_cast<const std::byte*>(host), bytes,
                            static_cast<std::byte*>(device));
  }

  PreparedKernel Prepare(const Op& op, Workspace workspace) override {
    TENON_RETURN_IF_ERROR(CheckTypes(op));
    TENON_ASSIGN_OR_RETURN(
        std::unique_ptr<Kernel> kernel,
        std::visit(
            [&](const auto& chosen) { return PrepareOp(chosen, workspace); },
            op));
    if (!std::holds_alternative<MatMulOp>(op))
      TENON_RETURN_IF_ERROR(LoadCode(*kernel, kEveryKindOfStep, stream()));
    return WithProfilerRange(LabelOf(op), std::move(kernel));
  }

  PreparedKernel PrepareFused(const Op& first, const Op& second,
                              Workspace workspace) override {
    TENON_RETURN_IF_ERROR(CheckTypes(first));
    TENON_RETURN_IF_ERROR(CheckTypes(second));
    TENON_ASSIGN_OR_RETURN(
        std::unique_ptr<Kernel> kernel,
        std::visit(
            [&](const auto& a, const auto& b) { return Fuse(a, b, workspace); },
            first, second));
    if (kernel == nullptr) return kernel;
    return WithProfilerRange(LabelOf(first, second), std::move(kernel));
  }

  std::unique_ptr<Kernel> Chain(
      std::vector<std::unique_ptr<Kernel>> kernels) override {
    return WithProfilerRange(
        "Forward",
        ReplayDecodeSteps(Backend::Chain(std::move(kernels)), stream()));
  }

  int32_t PaddedDecodeRows(int32_t rows) const override {
    return DecodeBucket(rows);
  }

  std::shared_ptr<exported::Device> CreateExportedDevice(
      Workspace workspace) override {
    return cuda::CreateExportedDevice(*this, stream(), workspace);
  }

 private:
  cudaStream_t stream() const { return stream_.get(); }

  PreparedKernel PrepareOp(const MatMulOp& op, Workspace workspace) {
    return matmuls_.Prepare(op, workspace);
  }

  PreparedKernel PrepareOp(const GroupedMatMulOp& op, Workspace /*workspace*/) {
    return matmuls_.Prepare(op);
  }

  PreparedKernel PrepareOp(const AttentionOp& op, Workspace workspace) {
    return attentions_.Prepare(nullptr, op, workspace);
  }

  PreparedKernel PrepareOp(const SampleOp& op, Workspace /*workspace*/) {
    if (op.logits.columns > kMaxVocabulary) {
      return absl::UnimplementedError(
          absl::StrCat("CUDA sampling takes up to ", kMaxVocabulary,
                       " tokens, not ", op.logits.columns));
    }
    return std::make_unique<SimpleKernel<SampleOp>>(op, stream());
  }

  template <typename SimpleOp>
  PreparedKernel PrepareOp(const SimpleOp& op, Workspace /*workspace*/) {
    return std::make_unique<SimpleKernel<SimpleOp>>(op, stream());
  }

  PreparedKernel Fuse(const KvWriteOp& write, const AttentionOp& op,
                      Workspace workspace) {
    TENON_ASSIGN_OR_RETURN(std::unique_ptr<Kernel> kernel,
                           attentions_.Prepare(&write, op, workspace));
    TENON_RETURN_IF_ERROR(LoadCode(*kernel, kEveryKindOfStep, stream()));
    return kernel;
  }

  PreparedKernel Fuse(const MatMulOp& op, const ElementwiseOp& gate,
                      Workspace workspace) {
    return matmuls_.PrepareGated(op, gate, workspace);
  }

  template <typename First, typename Second>
  PreparedKernel Fuse(const First&, const Second&, Workspace /*workspace*/) {
    return nullptr;
  }

  const DeviceInfo info_;
  const Stream stream_;
  MatMuls matmuls_;
  const Attentions attentions_;
  PinnedUploader uploader_;
};

absl::StatusOr<std::unique_ptr<Backend>> Start(const cudaDeviceProp& device,
                                               const Tuning& tuning,
                                               bool deterministic) {
  TENON_ASSIGN_OR_RETURN(Stream stream, CreateStream());
  TENON_ASSIGN_OR_RETURN(CublasLt cublas, CublasLt::Create());
  TENON_ASSIGN_OR_RETURN(
      Attentions attentions,
      Attentions::Create(device, tuning, deterministic, stream.get()));
  TENON_ASSIGN_OR_RETURN(const CardMemory memory, MeasureMemory());
  if (const auto warning = DescribeOtherUsers(memory)) LOG(WARNING) << *warning;
  DeviceInfo info = DescribeCard(device.name, memory.free_bytes);
  return std::make_unique<CudaBackend>(std::move(info), tuning, deterministic,
                                       std::move(stream), std::move(cublas),
                                       std::move(attentions));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> CreateCudaBackend(
    bool deterministic, const Tuning& tuning) {
  TENON_ASSIGN_OR_RETURN(const cudaDeviceProp device, OpenDevice());
  absl::StatusOr<std::unique_ptr<Backend>> backend =
      Start(device, tuning, deterministic);
  if (backend.ok()) return backend;
  return absl::UnavailableError(
      absl::StrCat(device.name, ": ", backend.status().message()));
}

}  // namespace tenon::kernels::cuda
