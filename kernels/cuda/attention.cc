#include "kernels/cuda/attention.h"

#include <cstdint>
#include <memory>

#include "absl/strings/str_cat.h"
#include "common/status.h"
#include "kernels/cuda/attention_plan.h"
#include "kernels/cuda/decode_attention.h"
#include "kernels/cuda/fixed_order_attention.h"
#include "kernels/cuda/handles.h"
#include "kernels/cuda/plain_attention.h"
#include "kernels/cuda/prefill_attention.h"

namespace tenon::kernels::cuda {
namespace {

class AttentionKernel : public Kernel {
 public:
  AttentionKernel(const AttentionOp& op, Workspace workspace,
                  int multiprocessors, bool deterministic, cudaStream_t stream)
      : op_(op),
        workspace_(workspace),
        multiprocessors_(multiprocessors),
        deterministic_(deterministic),
        stream_(stream) {}

  absl::Status Launch(const StepShape& step) override {
    if (!FitsTensorCores(op_)) {
      return ToStatus(LaunchPlainAttention(op_, step, stream_),
                      "launch attention");
    }
    if (deterministic_) {
      const int splits =
          StretchSplits(op_, step, multiprocessors_, workspace_.bytes);
      return ToStatus(LaunchFixedOrderAttention(op_, step, splits,
                                                workspace_.data, stream_),
                      "launch attention");
    }
    if (HasPrefill(step)) {
      TENON_RETURN_IF_ERROR(ToStatus(LaunchPrefillAttention(op_, step, stream_),
                                     "launch prefill attention"));
    }
    if (!MayHaveDecode(step)) return absl::OkStatus();
    const int splits =
        DecodeSplits(op_, step.num_chunks, multiprocessors_, workspace_.bytes);
    return ToStatus(
        LaunchDecodeAttention(op_, step, splits, workspace_.data, stream_),
        "launch decode attention");
  }

  int64_t workspace_bytes() const override {
    if (!FitsTensorCores(op_)) return 0;
    if (deterministic_) return workspace_.bytes;
    return MaxDecodeScratchBytes(op_, multiprocessors_, workspace_.bytes);
  }

 private:
  const AttentionOp op_;
  const Workspace workspace_;
  const int multiprocessors_;
  const bool deterministic_;
  cudaStream_t stream_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Kernel>> PrepareAttention(const AttentionOp& op,
                                                         Workspace workspace,
                                                         int multiprocessors,
                                                         bool deterministic,
                                                         cudaStream_t stream) {
  if (op.cache.head_size > kMaxHeadSize) {
    return absl::UnimplementedError(
        absl::StrCat("CUDA attention takes head sizes up to ", kMaxHeadSize,
                     ", not ", op.cache.head_size));
  }
  return std::make_unique<AttentionKernel>(op, workspace, multiprocessors,
                                           deterministic, stream);
}

}  // namespace tenon::kernels::cuda
