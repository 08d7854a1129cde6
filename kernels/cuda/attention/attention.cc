#include "kernels/cuda/attention/attention.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "kernels/cuda/attention/attention_plan.h"
#include "kernels/cuda/attention/decode_attention.h"
#include "kernels/cuda/attention/fixed_order_attention.h"
#include "kernels/cuda/attention/hopper/hopper_prefill.h"
#include "kernels/cuda/attention/kv_write.h"
#include "kernels/cuda/attention/plain_attention.h"
#include "kernels/cuda/attention/prefill_attention.h"
#include "kernels/cuda/common/capture.h"
#include "kernels/cuda/common/handles.h"

namespace tenon::kernels::cuda {
namespace {

struct AttentionKernel : Kernel {
  absl::Status Launch(const StepShape& step) override {
    if (step.num_tokens == 0) return absl::OkStatus();
    if (write.has_value()) {
      if (!deterministic && step.IsDecodeOnly() && !step.has_drafts &&
          CanDecodeAndWrite(op, *write, step.num_tokens)) {
        return Decode(step, &*write);
      }
      TENON_RETURN_IF_ERROR(
          ToStatus(cuda::Launch(*write, step, stream), "launch a KV write"));
    }
    if (!FitsTensorCores(op))
      return ToStatus(LaunchPlainAttention(op, step, stream),
                      "launch attention");
    if (deterministic) {
      const int splits =
          StretchSplits(op, step, multiprocessors * tuning.fixed_order_blocks,
                        workspace.bytes);
      return ToStatus(
          LaunchFixedOrderAttention(op, step, splits, workspace.data, stream),
          "launch attention");
    }
    if (HasPrefill(step)) TENON_RETURN_IF_ERROR(Prefill(step));
    return MayHaveDecode(step) ? Decode(step, nullptr) : absl::OkStatus();
  }

  absl::Status Prefill(const StepShape& step) const {
    int max_tokens = INT32_MAX;
    if (hopper.has_value() && hopper->Takes(step)) {
      TENON_RETURN_IF_ERROR(ToStatus(hopper->Launch(step, stream),
                                     "launch FlashInfer's prefill attention"));
      max_tokens = hopper->min_tokens() - 1;
    }
    if (step.shortest_prefill > max_tokens) return absl::OkStatus();
    return ToStatus(
        LaunchPrefillAttention(op, step, max_tokens, tuning, stream),
        "launch prefill attention");
  }

  absl::Status Decode(const StepShape& step, const KvWriteOp* also) const {
    const DecodeResources resources = {Shares(step.num_chunks), workspace.data,
                                       counters};
    return ToStatus(LaunchDecodeAttention(op, also, resources, tuning, stream),
                    "launch decode attention");
  }

  int Shares(int num_chunks) const {
    return DecodeShares(op, num_chunks, decode_blocks, workspace.bytes);
  }

  int64_t workspace_bytes() const override {
    if (!FitsTensorCores(op)) return 0;
    return deterministic || hopper.has_value()
               ? workspace.bytes
               : DecodeScratchBytes(op, Shares(INT32_MAX));
  }

  std::optional<KvWriteOp> write;
  AttentionOp op;
  std::optional<HopperPrefill> hopper;
  Workspace workspace;
  Tuning tuning{};
  int multiprocessors = 0;
  // The most that decode attention has, on the whole card.
  int decode_blocks = 0;
  uint32_t* counters = nullptr;
  bool deterministic = false;
  cudaStream_t stream = nullptr;
};

}  // namespace

absl::StatusOr<Attentions> Attentions::Create(const cudaDeviceProp& device,
                                              const Tuning& tuning,
                                              bool deterministic,
                                              cudaStream_t stream) {
  Attentions attentions;
  const int multiprocessors = device.multiProcessorCount;
  attentions.multiprocessors_ = multiprocessors;
  attentions.uses_flashinfer_ =
      IsHopper(device) && tuning.hopper_min_tokens != 0;
  attentions.tuning_ = tuning;
  attentions.deterministic_ = deterministic;
  attentions.stream_ = stream;
  TENON_ASSIGN_OR_RETURN(
      attentions.counters_,
      AllocateZeroed(
          multiprocessors * kMaxBlocksPerMultiprocessor * sizeof(uint32_t),
          stream));
  return attentions;
}

absl::StatusOr<std::unique_ptr<Kernel>> Attentions::Prepare(
    const KvWriteOp* write, const AttentionOp& op, Workspace workspace) const {
  if (op.cache.head_size > kMaxHeadSize) {
    return absl::UnimplementedError(
        absl::StrCat("CUDA attention takes head sizes up to ", kMaxHeadSize,
                     ", not ", op.cache.head_size));
  }
  int blocks = 0;
  if (FitsTensorCores(op) && !deterministic_) {
    TENON_RETURN_IF_ERROR(
        ToStatus(CountResidentDecodeBlocks(op, tuning_, &blocks),
                 "load decode attention"));
  }
  auto kernel = std::make_unique<AttentionKernel>();
  if (write != nullptr) kernel->write = *write;
  kernel->op = op;
  kernel->workspace = workspace;
  kernel->multiprocessors = multiprocessors_;
  kernel->tuning = tuning_;
  kernel->decode_blocks =
      std::min(multiprocessors_ * blocks * tuning_.decode_blocks_percent / 100,
               multiprocessors_ * kMaxBlocksPerMultiprocessor);
  kernel->counters = reinterpret_cast<uint32_t*>(counters_.get());
  kernel->deterministic = deterministic_;
  kernel->stream = stream_;
  if (uses_flashinfer_ && !deterministic_ && FitsHopperPrefill(op)) {
    kernel->hopper.emplace(op, tuning_, multiprocessors_, workspace);
    const int32_t tokens = tuning_.hopper_min_tokens;
    TENON_RETURN_IF_ERROR(LoadCode(
        *kernel,
        {{.num_tokens = tokens, .num_chunks = 1, .longest_chunk = tokens}},
        stream_));
  }
  return kernel;
}

}  // namespace tenon::kernels::cuda
