#ifndef TENON_KERNELS_CUDA_ATTENTION_ATTENTION_H_
#define TENON_KERNELS_CUDA_ATTENTION_ATTENTION_H_

#include <cuda_runtime_api.h>

#include <memory>

#include "absl/status/statusor.h"
#include "kernels/api/backend.h"
#include "kernels/api/ops.h"
#include "kernels/cuda/tuning/tuning.h"

namespace tenon::kernels::cuda {

// Prepares attention: on tensor cores where FitsTensorCores allows, and by the
// plain kernel elsewhere. On Hopper, FlashInfer's kernel takes the long chunks
// where FitsHopperPrefill allows. It must outlive its kernels, and `stream`
// must outlive it.
class Attentions {
 public:
  // With `deterministic`, a row's bits depend only on its own sequence and
  // position, as the plain kernel's always do.
  static absl::StatusOr<Attentions> Create(const cudaDeviceProp& device,
                                           const Tuning& tuning,
                                           bool deterministic,
                                           cudaStream_t stream);

  // Unless `write` is null, the kernel does that op first: within the same
  // launch in a step that only decodes, if it can.
  absl::StatusOr<std::unique_ptr<Kernel>> Prepare(const KvWriteOp* write,
                                                  const AttentionOp& op,
                                                  Workspace workspace) const;

 private:
  Attentions() = default;

  int multiprocessors_ = 0;
  bool uses_flashinfer_ = false;
  Tuning tuning_{};
  bool deterministic_ = false;
  cudaStream_t stream_ = nullptr;
  // Those of DecodeResources. They cannot be in the workspace, which other
  // kernels overwrite.
  Memory counters_;
};

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_ATTENTION_ATTENTION_H_
