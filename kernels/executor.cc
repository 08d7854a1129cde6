#include "kernels/executor.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/memory/memory.h"
#include "common/byte_size.h"
#include "common/checked_product.h"
#include "common/index.h"
#include "common/status.h"
#include "kernels/step_binder.h"
#include "kernels/tensor_binder.h"
#include "kernels/weight_loader.h"

namespace tenon::kernels {
namespace {

absl::Status CheckLimits(const ir::StepLimits& limits) {
  if (std::min({limits.max_sequences(), limits.max_sequence_length(),
                limits.page_size(), limits.num_pages(),
                limits.vocabulary_size()}) < 1 ||
      limits.max_batch_tokens() < limits.max_sequences()) {
    return InvalidArgument(
        "the program's limits must be positive, with a token for each "
        "sequence");
  }
  // Entries of the page tables are numbered in 32 bits.
  const int64_t pages_per_slot =
      CeilDiv(int64_t{limits.max_sequence_length()}, limits.page_size());
  if ((int64_t{limits.max_sequences()} + 1) * pages_per_slot > INT32_MAX) {
    return InvalidArgument("the program's page tables are too large");
  }
  return absl::OkStatus();
}

absl::Status CheckMemory(const ir::Program& program, const DeviceInfo& device) {
  const ir::MemoryPlan& plan = program.memory();
  if (plan.step_bytes() < StepRegionFor(program.limits()).bytes()) {
    return InvalidArgument("the program's step buffers are too small");
  }
  int64_t total = 0;
  for (const int64_t bytes :
       {plan.weight_bytes(), plan.arena_bytes(), plan.workspace_bytes(),
        plan.step_bytes(), plan.kv_cache_bytes()}) {
    TENON_RETURN_IF_ERROR(CheckedProduct({bytes}).status());
    total += bytes;
  }
  if (total > device.free_bytes) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the program needs ", FormatByteSize(total), " and ", device.name,
        " has ", FormatByteSize(device.free_bytes), " free"));
  }
  return absl::OkStatus();
}

void CopyLogprobs(const SampledToken& sampled, int count,
                  ir::TokenLogprobs& logprobs) {
  logprobs.set_logprob(sampled.logprob);
  for (int i = 0; i < count && sampled.top_tokens[i] != kNoToken; ++i) {
    logprobs.add_top_tokens(sampled.top_tokens[i]);
    logprobs.add_top_logprobs(sampled.top_logprobs[i]);
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<Executor>> Executor::Create(
    const ir::Program& program, Backend& backend) {
  if (program.version() != kProgramVersion) {
    return InvalidArgument("the program has version ", program.version(),
                           " and this kernel service runs version ",
                           kProgramVersion,
                           "; use the same release of both services");
  }
  TENON_RETURN_IF_ERROR(CheckLimits(program.limits()));
  TENON_RETURN_IF_ERROR(CheckMemory(program, backend.info()));
  auto executor = absl::WrapUnique(new Executor(program.limits(), backend));
  TENON_RETURN_IF_ERROR(executor->Initialize(program));
  return executor;
}

absl::Status Executor::Initialize(const ir::Program& program) {
  const ir::MemoryPlan& plan = program.memory();
  const StepRegion step_region = StepRegionFor(limits_);
  TENON_ASSIGN_OR_RETURN(weights_, backend_.Allocate(plan.weight_bytes()));
  TENON_ASSIGN_OR_RETURN(arena_, backend_.Allocate(plan.arena_bytes()));
  TENON_ASSIGN_OR_RETURN(workspace_, backend_.Allocate(plan.workspace_bytes()));
  TENON_ASSIGN_OR_RETURN(step_region_, backend_.Allocate(plan.step_bytes()));
  TENON_ASSIGN_OR_RETURN(kv_caches_, backend_.Allocate(plan.kv_cache_bytes()));
  step_buffers_ = step_region.At(step_region_.get());
  for (Flight& flight : flights_) {
    TENON_ASSIGN_OR_RETURN(flight.packet, backend_.AllocateStaging(
                                              step_region.max_packet_bytes()));
    TENON_ASSIGN_OR_RETURN(flight.sampled,
                           backend_.AllocateStaging(limits_.max_sequences() *
                                                    sizeof(SampledToken)));
    TENON_ASSIGN_OR_RETURN(flight.done, backend_.CreateFence());
  }

  const ProgramMemory memory = {.weights = weights_.get(),
                                .arena = arena_.get(),
                                .kv_caches = kv_caches_.get(),
                                .step = step_buffers_};
  const TensorBinder tensors(program, backend_.info(), memory);
  TENON_ASSIGN_OR_RETURN(const BoundStep step, BindStep(tensors));
  std::vector<std::unique_ptr<Kernel>> kernels;
  for (const Op& op : step.ops) {
    TENON_ASSIGN_OR_RETURN(
        kernels.emplace_back(),
        backend_.Prepare(op, {workspace_.get(), plan.workspace_bytes()}));
  }
  forward_ = backend_.Chain(std::move(kernels));
  return LoadWeights(tensors, backend_);
}

absl::Status Executor::Submit(const v1::Step& step) {
  Flight& flight = flights_[submitted_ % kMaxStepsInFlight];
  flight.submitted = std::chrono::steady_clock::now();
  flight.num_chunks = step.slots_size();
  auto* packet = reinterpret_cast<StepPacket*>(flight.packet.get());
  TENON_ASSIGN_OR_RETURN(
      const StepPacker::Packed packed,
      packer_.Pack(step, backend_.PaddedDecodeRows(step.slots_size()), packet));
  TENON_RETURN_IF_ERROR(
      backend_.Upload(packet, packed.bytes, step_buffers_.packet));
  TENON_RETURN_IF_ERROR(forward_->Launch(packed.shape));
  TENON_RETURN_IF_ERROR(backend_.Download(
      step_buffers_.sampled, packed.shape.num_outputs * sizeof(SampledToken),
      flight.sampled.get()));
  TENON_RETURN_IF_ERROR(flight.done->Record());
  ++submitted_;
  return absl::OkStatus();
}

absl::StatusOr<v1::StepResult> Executor::Collect() {
  const Flight& flight = flights_[collected_++ % kMaxStepsInFlight];
  TENON_RETURN_IF_ERROR(flight.done->Wait());
  const Time started = std::max(flight.submitted, last_collected_);
  last_collected_ = std::chrono::steady_clock::now();

  v1::StepResult result;
  result.set_duration_ns(
      std::chrono::nanoseconds(last_collected_ - started).count());
  const auto* packet = reinterpret_cast<const StepPacket*>(flight.packet.get());
  const auto* outputs =
      reinterpret_cast<const SampledToken*>(flight.sampled.get());
  for (int i = 0; i < flight.num_chunks; ++i) {
    const SequenceChunk& chunk = packet->chunks()[i];
    if (chunk.output < 0) continue;
    const SampledToken& sampled = outputs[chunk.output];
    result.add_tokens(sampled.token);
    if (sampled.token != kNoToken && chunk.sampling.top_logprobs >= 0) {
      CopyLogprobs(sampled, chunk.sampling.top_logprobs,
                   *result.add_logprobs());
    }
  }
  return result;
}

}  // namespace tenon::kernels
