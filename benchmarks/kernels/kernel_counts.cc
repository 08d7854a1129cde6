#include "benchmarks/kernels/kernel_counts.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "kernels/api/ops.h"
#include "kernels/cuda/tuning/table.h"
#include "kernels/testing/op_rig.h"

namespace tenon::kernels {
namespace {

using cuda::emulator::Card;
using cuda::emulator::LaunchRecord;
using Launches = std::vector<LaunchRecord>;

absl::StatusOr<Launches> Run(OpRig& rig, const Op& op) {
  Launches launches = RecordLaunches([&] { rig.Run(op); });
  TENON_RETURN_IF_ERROR(rig.status());
  return launches;
}

double Total(const Launches& launches) {
  int64_t total = 0;
  for (const LaunchRecord& launch : launches) total += InstructionsOf(launch);
  return total;
}

struct Heads {
  int queries;
  int kv;
  int size;
};

// The last `fresh` tokens of each context, which fills whole pages, attend. The
// cache holds zeros, which take the same instructions as any other numbers.
absl::StatusOr<Launches> Attend(Backend& backend, Heads heads,
                                const std::vector<int>& contexts, int fresh,
                                DType cached = DType::kBF16,
                                AttentionRules rules = {}) {
  OpRig rig(backend, DType::kBF16);
  const int sequences = std::ssize(contexts);
  const int tokens = sequences * fresh;
  rig.SetLimits(tokens, contexts);
  std::vector<OpRig::Chunk> chunks(sequences);
  for (int slot = 0; slot < sequences; ++slot)
    chunks[slot] = {slot, contexts[slot] - fresh, fresh};
  rig.BeginStep(chunks);
  const int64_t places = std::reduce(contexts.begin(), contexts.end());
  const KvCache cache = {
      rig.Allocate(places * 2 * heads.kv * KvVectorBytes(cached, heads.size)),
      cached, OpRig::kPageSize, heads.kv, heads.size};
  const int columns = heads.queries * heads.size;
  return Run(rig,
             AttentionOp{rig.step(), cache, rig.Input(tokens, columns), 0.1,
                         rig.Output(tokens, columns, rig.dtype()), rules});
}

// Of our own kernels. A window, however wide, keeps FlashInfer's from the work.
absl::Status CountHeadSizes(Backend& backend,
                            std::vector<KernelCount>& counts) {
  constexpr int kQueryHeads = 4;
  constexpr int kContext = 1024;
  using enum DType;
  constexpr std::pair<int, DType> kCaches[] = {
      {64, kBF16},  {96, kBF16}, {128, kBF16},  {256, kBF16},
      {512, kBF16}, {128, kI8},  {128, kF8E4M3}};
  for (const int fresh : {128, 1}) {
    for (const auto& [size, cached] : kCaches) {
      TENON_ASSIGN_OR_RETURN(const Launches launches,
                             Attend(backend, {kQueryHeads, 1, size}, {kContext},
                                    fresh, cached, {.window = kContext}));
      const double flops =
          4 * (kContext - (fresh - 1) / 2.0) * fresh * kQueryHeads * size;
      std::string work =
          absl::StrCat(fresh == 1 ? "decode" : "prefill", ", heads of ", size);
      if (cached != kBF16) absl::StrAppend(&work, " in ", NameOf(cached));
      counts.push_back(
          {work, "instructions per MFLOP", Total(launches) / flops * 1e6});
    }
  }
  return absl::OkStatus();
}

// With the heads of Llama 3.1 8B.
absl::Status CountMixedLengths(Backend& backend,
                               std::vector<KernelCount>& counts) {
  std::vector<int> contexts(128, 128);
  contexts[40] = 32768;
  TENON_ASSIGN_OR_RETURN(const Launches launches,
                         Attend(backend, {32, 8, 128}, contexts, 1));
  const std::vector<int64_t>& blocks = launches.front().instructions_by_block;
  const std::string work = "decode, one context of 32k among 127 of 128";
  counts.push_back({work, "instructions", Total(launches)});
  counts.push_back({work, "busiest block over the mean",
                    static_cast<double>(std::ranges::max(blocks)) *
                        blocks.size() / InstructionsOf(launches.front())});
  return absl::OkStatus();
}

// With the rows of Llama 3.1 8B's weights. A warp instruction counts as 32, and
// cuBLASLt's do not count.
absl::Status CountQuantizedMatMuls(Backend& backend,
                                   std::vector<KernelCount>& counts) {
  constexpr int kColumns = 64;
  constexpr int kDepth = 4096;
  constexpr Encoding kGptq = {ValueCode::kInt4, 128, ScaleCode::kF16,
                              OffsetCode::kZeroPoint};
  for (const Encoding& encoding : {kInt4, kQ4_0, kQ4_K, kGptq, kQ2_K, kIq4Xs,
                                   kMxFp4, kQ5_K, kQ6_K, kInt8, kFp8}) {
    for (const int rows : {1, cuda::kTuned.weight_only_tile.rows, 129}) {
      // Those round the activations, and leave the weight to cuBLASLt.
      if (encoding == kFp8 && rows == 129) continue;
      OpRig rig(backend, DType::kBF16);
      const Matrix a = {rig.Allocate(rows * kDepth * SizeOf(rig.dtype())),
                        rig.dtype(), kDepth, kDepth};
      const MatMulOp op = {
          .m = {.max = rows},
          .n = kColumns,
          .k = kDepth,
          .a = MatMulOp::Operand::Of(a),
          .b = MatMulOp::Operand::Of(rig.Weight(kColumns, kDepth, encoding)),
          .d = MatMulOp::Operand::Of(rig.Output(rows, kColumns, rig.dtype()))};
      TENON_ASSIGN_OR_RETURN(const Launches launches, Run(rig, op));
      counts.push_back({absl::StrCat(NameOf(encoding), " matmul, m = ", rows),
                        "thread instructions per weight",
                        Total(launches) * 32 / (kColumns * kDepth)});
    }
  }
  return absl::OkStatus();
}

absl::Status CountSampling(Backend& backend, std::vector<KernelCount>& counts) {
  constexpr int kVocabulary = 128256;
  const std::pair<const char*, SamplingParams> samplers[] = {
      {"greedy", {}},
      {"temperature", {.temperature = 0.8}},
      {"top-k", {.temperature = 0.8, .top_k = 50}},
      {"top-p", {.temperature = 0.8, .top_p = 0.9}},
      {"20 log-probabilities", {.top_logprobs = 20}}};
  for (auto [name, params] : samplers) {
    OpRig rig(backend, DType::kBF16);
    params.token_limit = kVocabulary;
    rig.SetLimits(1, 1, 1);
    rig.BeginStep({{0, 0, 1, true, params}});
    const Matrix logits = {rig.Upload(rig.Normal(kVocabulary, 3), DType::kF32),
                           DType::kF32, kVocabulary, kVocabulary};
    TENON_ASSIGN_OR_RETURN(const Launches launches,
                           Run(rig, SampleOp{rig.step(), logits}));
    counts.push_back(
        {absl::StrCat("sampling, ", name), "instructions", Total(launches)});
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<LaunchRecord> RecordLaunches(absl::FunctionRef<void()> run) {
  Launches launches;
  Card::Locked()->observer = [&](const LaunchRecord& launch) {
    launches.push_back(launch);
  };
  run();
  Card::Locked()->observer = nullptr;
  return launches;
}

int64_t InstructionsOf(const LaunchRecord& launch) {
  return std::reduce(launch.instructions_by_block.begin(),
                     launch.instructions_by_block.end());
}

absl::StatusOr<std::vector<KernelCount>> CountKernels(Backend& backend) {
  std::vector<KernelCount> counts;
  for (const auto count : {CountHeadSizes, CountMixedLengths,
                           CountQuantizedMatMuls, CountSampling})
    TENON_RETURN_IF_ERROR(count(backend, counts));
  return counts;
}

}  // namespace tenon::kernels
