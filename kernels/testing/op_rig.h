#ifndef TENON_KERNELS_TESTING_OP_RIG_H_
#define TENON_KERNELS_TESTING_OP_RIG_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <random>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "common/ir/step_buffers.h"
#include "kernels/api/backend.h"
#include "kernels/api/ops.h"

namespace tenon::kernels {

// Whether it is the CUDA back end on the emulator, which needs smaller cases
// than a card.
inline bool IsEmulated(const Backend& backend) {
  return backend.info().name.starts_with("Emulated");
}

// Sets up operands on any back end, for tests and benchmarks. Two rigs that get
// the same calls make the same random numbers. It crashes if the back end
// cannot allocate or copy.
class OpRig {
 public:
  static constexpr int kPageSize = 16;

  // A sequence's part of a step.
  struct Chunk {
    int32_t slot;
    int32_t first_position;
    int32_t num_tokens;
    bool samples = true;
    SamplingParams sampling = {.token_limit = 1};
    // Whether its tokens are kLastSampledToken instead of random ones.
    bool continues = false;
    bool is_long = false;
    int32_t second_segment = 0;
    // How many of its tokens have a random successor scored.
    int32_t num_scored = 0;
    // These three are as in SequenceChunk.
    int16_t num_drafts = 0;
    bool is_draft = false;
    StateUpdate state;
    ChunkTile tile;
    int16_t adapter_place = kNoAdapter;
  };

  // `dtype` is the activation type.
  OpRig(Backend& backend, DType dtype);

  DType dtype() const { return dtype_; }
  // The type of weights that goes with activations of dtype(): `stored` where
  // the back end computes in fp32 whatever the weights.
  DType WeightType(DType stored) const {
    return mixed_types_ ? stored : dtype_;
  }
  void set_mixed_types(bool mixed) { mixed_types_ = mixed; }

  Workspace workspace() const { return workspace_; }
  // Gives later ops at most this much, unless the back end runs on the host.
  void LimitWorkspace(int64_t bytes) {
    if (!backend_.IsSynchronous() && bytes < workspace_.bytes)
      workspace_ = {Allocate(bytes), bytes};
  }

  std::vector<float> Normal(int64_t count, float deviation = 1);

  // Zeroed, and freed with the rig.
  std::byte* Allocate(int64_t bytes);

  void* Upload(absl::Span<const float> values, DType dtype);
  int32_t* UploadIndices(absl::Span<const int32_t> values) {
    return reinterpret_cast<int32_t*>(
        UploadBytes(values.data(), values.size() * sizeof(int32_t)));
  }

  std::byte* UploadBlob(absl::Span<const std::byte> bytes) {
    return UploadBytes(bytes.data(), bytes.size());
  }

  // Normally distributed, with `gap` unused elements around each row.
  Matrix Input(int64_t rows, int64_t columns, int64_t gap = 0);
  WeightMatrix Weight(int64_t rows, int64_t columns, DType dtype);
  WeightMatrix Weight(int64_t rows, int64_t columns, const Encoding& encoding);
  // Like Input, but rounding each chunk to 8 bits changes nothing.
  Matrix RoundedInput(int64_t rows, int64_t columns, int64_t gap = 0);
  // Full of NaN. By default it has the activation type.
  KvCache Cache(int num_kv_heads, int head_size,
                std::optional<DType> dtype = {});
  // The least precise type that the results pass through.
  DType coarsest_dtype() const { return coarsest_dtype_; }

  // Surrounded by guard bytes, with `gap` of them after each row. Outputs()
  // reads it back.
  Matrix Output(int64_t rows, int64_t columns, DType dtype, int64_t gap = 0);

  // Leaves the first `count` pages of each cache unused and untouched. It comes
  // before SetLimits.
  void SkipPages(int count) { first_page_ = count; }

  // Makes step buffers, with each slot's pages scattered over the cache.
  void SetLimits(int max_tokens, int num_slots, int max_length,
                 int64_t mask_words = 0) {
    SetLimits(max_tokens, std::vector(num_slots, max_length), mask_words);
  }
  // The same, with a length for each slot.
  void SetLimits(int max_tokens, const std::vector<int>& max_lengths,
                 int64_t mask_words = 0);
  const StepBuffers& step() const { return step_; }
  // From the next step on, the slot's first pages are one that holds NaN.
  void FreePages(int32_t slot, int count);
  void SetLogitRules(int32_t slot, const LogitRules& rules);

  // Uploads a step and runs its BeginStepOp. Tokens are below `vocabulary`.
  void BeginStep(absl::Span<const Chunk> chunks, int32_t vocabulary = 1);
  // Sets limits that fit the contexts of `chunks`, whose slots count from 0,
  // and begins a step with the whole of each, to fill a cache. Returns its
  // tokens.
  int BeginWholeContexts(absl::Span<const Chunk> chunks);
  // Gives the current step these, laid out as StepBuffers::mask_offsets.
  void SetMasks(absl::Span<const uint32_t> words);
  const StepShape& shape() const { return shape_; }
  // For a vision encoder's step, whose one chunk has many.
  void SetOutputs(int32_t count) { shape_.num_outputs = count; }

  // Null, with the reason in status(), if the back end refuses the op.
  std::unique_ptr<Kernel> Prepare(const Op& op);
  // The same for several ops in order, which the back end may fuse.
  std::unique_ptr<Kernel> PrepareAll(absl::Span<const Op> ops);
  void Run(const Op& op) { RunAll({op}); }
  void RunAll(absl::Span<const Op> ops);
  // Launches in the current step, without waiting.
  void Launch(Kernel& kernel);
  void Wait();

  template <typename T>
  std::vector<T> Download(const T* device, int64_t count) {
    std::vector<T> values(count);
    DownloadBytes(device, count * sizeof(T), values.data());
    return values;
  }

  // Adds numbers that were not made by Output to the outputs.
  void Report(std::vector<float> values);
  // Likewise, for results that allow no rounding.
  void ReportExact(absl::Span<const int32_t> values) {
    exact_outputs_.insert(exact_outputs_.end(), values.begin(), values.end());
  }
  const std::vector<int32_t>& exact_outputs() const { return exact_outputs_; }

  // What the ops wrote. A changed guard byte becomes an error in status().
  std::vector<std::vector<float>> Outputs();
  // Makes them NaN again, as if no op had run.
  void PoisonOutputs();

  // The first failure.
  const absl::Status& status() const { return status_; }

 private:
  struct Guarded {
    std::byte* start;
    int64_t bytes;
    int64_t rows;
    Matrix matrix;
  };

  void Poison(std::byte* device, int64_t bytes);
  std::byte* UploadBytes(const void* host, int64_t bytes);
  void DownloadBytes(const void* device, int64_t bytes, void* host);

  Backend& backend_;
  DType dtype_;
  DType coarsest_dtype_ = dtype_;
  bool mixed_types_;
  std::mt19937 random_{1};
  absl::Status status_;
  std::vector<Memory> allocations_;
  std::unique_ptr<Fence> fence_;
  Workspace workspace_;
  std::vector<Guarded> outputs_;
  std::vector<std::vector<float>> reports_;
  std::vector<int32_t> exact_outputs_;
  StepBuffers step_{};
  StepShape shape_;
  int first_page_ = 0;
  int num_pages_ = 0;
  std::vector<PageUpdate> unsent_pages_;
};

}  // namespace tenon::kernels

#endif  // TENON_KERNELS_TESTING_OP_RIG_H_
