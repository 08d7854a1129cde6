// Times the shipped kernels at the shapes of real models.
//
// Usage: kernels_benchmark [--benchmark_...] [auto|cpu|cuda]

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "benchmark/benchmark.h"
#include "common/base/byte_size.h"
#include "common/base/index.h"
#include "kernels/backends.h"
#include "kernels/testing/op_rig.h"

namespace tenon::kernels {
namespace {

using benchmark::Counter;
using Kernels = std::vector<std::unique_ptr<Kernel>>;

// Operands are used in turn from this many bytes of copies, so that they come
// from memory, as a model's layers do, and not from a cache.
constexpr int64_t kColdBytes = 256 * kMiB;

OpRig MakeRig(Backend& backend) {
  return {backend, backend.info().activation_dtype.value_or(DType::kBF16)};
}

// An iteration is one launch. `flops` and `bytes` are those of one.
void Time(benchmark::State& state, const Backend& backend, OpRig& rig,
          const Kernels& kernels, double flops, double bytes) {
  // Waiting for a GPU takes as long as many a kernel, so it is done seldom.
  const size_t launches = backend.IsSynchronous()
                              ? kernels.size()
                              : RoundUp(size_t{64}, kernels.size());
  while (rig.status().ok() && state.KeepRunningBatch(launches)) {
    for (size_t i = 0; i < launches; ++i)
      rig.Launch(*kernels[i % kernels.size()]);
    rig.Wait();
  }
  if (!rig.status().ok()) return state.SkipWithError(rig.status().ToString());
  if (flops > 0)
    state.counters["flops"] =
        Counter(flops, Counter::kIsIterationInvariantRate);
  state.counters["bytes"] = Counter(bytes, Counter::kIsIterationInvariantRate);
}

void MatMul(benchmark::State& state, Backend* backend) {
  const int64_t m = state.range(0);
  const int64_t n = state.range(1);
  const int64_t k = state.range(2);
  OpRig rig = MakeRig(*backend);
  const Matrix a = rig.Input(m, k);
  const Matrix d = rig.Output(m, n, rig.dtype());
  const int64_t bytes = n * k * SizeOf(DType::kBF16);
  const int64_t copies = CeilDiv(kColdBytes, bytes);
  const WeightMatrix weights = rig.Weight(copies * n, k, DType::kBF16);
  Kernels kernels;
  for (int64_t i = 0; i < copies; ++i) {
    kernels.push_back(rig.Prepare(
        MatMulOp{.m = {.max = m},
                 .n = n,
                 .k = k,
                 .a = {a.data, a.dtype, MatrixLayout::kRowMajor, k},
                 .b = {static_cast<std::byte*>(weights.data) + i * bytes,
                       DType::kBF16, MatrixLayout::kWeight, k},
                 .d = {d.data, d.dtype, MatrixLayout::kRowMajor, n}}));
  }
  Time(state, *backend, rig, kernels, 2.0 * m * n * k, bytes);
}

void QuantizedMatMul(benchmark::State& state, Backend* backend,
                     Encoding encoding) {
  const int64_t m = state.range(0);
  const int64_t n = state.range(1);
  const int64_t k = state.range(2);
  OpRig rig = MakeRig(*backend);
  const Matrix a = rig.Input(m, k);
  const Matrix d = rig.Output(m, n, rig.dtype());
  const int64_t bytes = QuantizedBytes(encoding, n, k);
  Kernels kernels;
  for (int64_t i = 0; i < CeilDiv(kColdBytes, bytes); ++i) {
    kernels.push_back(rig.Prepare(
        MatMulOp{.m = {.max = m},
                 .n = n,
                 .k = k,
                 .a = MatMulOp::Operand::Of(a),
                 .b = MatMulOp::Operand::Of(rig.Weight(n, k, encoding)),
                 .d = MatMulOp::Operand::Of(d)}));
  }
  Time(state, *backend, rig, kernels, 2.0 * m * n * k, bytes);
}

// The joined gate and up matmul of an MLP and its gate, as a step runs them or
// else op by op.
void GatedMatMul(benchmark::State& state, Backend* backend) {
  const int64_t m = state.range(0);
  const bool may_fuse = state.range(1) != 0;
  constexpr int64_t kWidth = 4096;
  constexpr int64_t kColumns = 14336;
  OpRig rig = MakeRig(*backend);
  const DType dtype = rig.dtype();
  const Matrix a = rig.Input(m, kWidth);
  auto* d = static_cast<std::byte*>(rig.Output(m, 2 * kColumns, dtype).data);
  const Op matmul =
      MatMulOp{.m = {.max = m},
               .n = 2 * kColumns,
               .k = kWidth,
               .a = {a.data, dtype, MatrixLayout::kRowMajor, kWidth},
               .b = {rig.Weight(2 * kColumns, kWidth, dtype).data, dtype,
                     MatrixLayout::kWeight, kWidth},
               .d = {d, dtype, MatrixLayout::kRowMajor, 2 * kColumns}};
  const Op gate = ElementwiseOp{
      .rows = {.max = m},
      .activation = {ActivationKind::kSwish},
      .input = {d, dtype, kColumns, 2 * kColumns},
      .combine = ElementwiseOp::Combine::kTimes,
      .operand = {d + kColumns * SizeOf(dtype), dtype, kColumns, 2 * kColumns},
      .output = rig.Output(m, kColumns, dtype)};
  Kernels parts;
  if (may_fuse) {
    parts.push_back(rig.PrepareAll({matmul, gate}));
  } else {
    for (const Op& op : {matmul, gate}) parts.push_back(rig.Prepare(op));
  }
  Kernels kernels;
  kernels.push_back(backend->Chain(std::move(parts)));
  Time(state, *backend, rig, kernels, 4.0 * m * kColumns * kWidth,
       2.0 * kColumns * kWidth * SizeOf(dtype));
}

// If `is_mixed`, a fourth argument gives the first sequence a longer context.
void Attention(benchmark::State& state, Backend* backend, int heads,
               int kv_heads, int head_size, bool is_mixed) {
  const int sequences = state.range(0);
  const int context = state.range(1);
  const int fresh = state.range(2);
  const int longest = is_mixed ? state.range(3) : context;
  std::vector<OpRig::Chunk> chunks(sequences);
  for (int slot = 0; slot < sequences; ++slot)
    chunks[slot] = {slot, (slot == 0 ? longest : context) - fresh, fresh};

  OpRig rig = MakeRig(*backend);
  const int tokens = rig.BeginWholeContexts(chunks);
  const Matrix kv = rig.Input(tokens, kv_heads * head_size);
  const Matrix queries = rig.Input(sequences * fresh, heads * head_size);
  const Matrix output =
      rig.Output(sequences * fresh, queries.columns, rig.dtype());
  const int64_t bytes = 2 * SizeOf(rig.dtype()) * kv.columns * tokens;
  Kernels kernels;
  for (int64_t i = 0; i < CeilDiv(kColdBytes, bytes); ++i) {
    const KvCache cache = rig.Cache(kv_heads, head_size);
    rig.Run(KvWriteOp{
        .step = rig.step(), .cache = cache, .keys = kv, .values = kv});
    kernels.push_back(
        rig.Prepare(AttentionOp{rig.step(), cache, queries, 0.1, output}));
  }
  rig.BeginStep(chunks);
  const double pairs = (tokens - sequences * (fresh - 1) / 2.0) * fresh;
  Time(state, *backend, rig, kernels, 4 * pairs * queries.columns, bytes);
}

void Sample(benchmark::State& state, Backend* backend, SamplingParams params) {
  const int rows = state.range(0);
  const int vocabulary = params.token_limit = state.range(1);
  OpRig rig = MakeRig(*backend);
  rig.SetLimits(rows, rows, 1);
  std::vector<OpRig::Chunk> chunks(rows);
  for (int slot = 0; slot < rows; ++slot)
    chunks[slot] = {slot, 0, 1, true, params};
  rig.BeginStep(chunks);
  void* logits = rig.Upload(rig.Normal(rows * vocabulary, 3), DType::kF32);
  Kernels kernels;
  kernels.push_back(rig.Prepare(
      SampleOp{rig.step(), {logits, DType::kF32, vocabulary, vocabulary}}));
  Time(state, *backend, rig, kernels, 0, 4.0 * rows * vocabulary);
}

void RegisterAll(Backend* backend) {
  const bool gpu = !backend->IsSynchronous();
  const auto in_microseconds = [](benchmark::Benchmark* entry) {
    return entry->UseRealTime()->Unit(benchmark::kMicrosecond);
  };
  // The gate-and-up and the down matrices of 135M, and of 8B.
  auto* matmul =
      in_microseconds(benchmark::RegisterBenchmark("MatMul", MatMul, backend))
          ->ArgNames({"m", "n", "k"});
  for (const int m : {1, 4, 16, 512}) {
    matmul->Args({m, 3072, 576})->Args({m, 576, 1536});
    if (gpu) matmul->Args({m, 28672, 4096});
    matmul->Args({m, 4096, 14336});
  }
  for (const Encoding& encoding : {kQ4_0, kQ4_K, kQ6_K, kQ8_0, kIq4Xs, kFp8}) {
    in_microseconds(benchmark::RegisterBenchmark("MatMul" + NameOf(encoding),
                                                 QuantizedMatMul, backend,
                                                 encoding))
        ->ArgNames({"m", "n", "k"})
        ->ArgsProduct({{1, 4, 16, 512}, {4096}, {14336}});
  }
  if (gpu) {
    in_microseconds(
        benchmark::RegisterBenchmark("GatedMatMul8B", GatedMatMul, backend))
        ->ArgNames({"m", "fused"})
        ->ArgsProduct({{1, 8, 16}, {0, 1}});
  }
  const auto attention = [&](const char* name, int heads, int kv_heads,
                             int head_size, bool is_mixed = false) {
    std::vector<std::string> names = {"sequences", "context", "fresh"};
    if (is_mixed) names.emplace_back("longest");
    return in_microseconds(
               benchmark::RegisterBenchmark(name, Attention, backend, heads,
                                            kv_heads, head_size, is_mixed))
        ->ArgNames(names);
  };
  attention("Attention135M", 9, 3, 64)
      ->Args({1, 4096, 1})
      ->Args({16, 256, 1})
      ->Args({1, 512, 512});
  attention("Attention135M", 9, 3, 64, /*is_mixed=*/true)
      ->Args({16, 128, 1, 4096});
  if (gpu) {
    attention("Attention8B", 32, 8, 128)
        ->Args({1, 8192, 1})
        ->Args({128, 1024, 1})
        ->Args({4, 2048, 2048});
    attention("Attention8B", 32, 8, 128, /*is_mixed=*/true)
        ->Args({128, 256, 1, 32768});
    attention("AttentionGemma9B", 16, 8, 256)
        ->Args({64, 1024, 1})
        ->Args({4, 2048, 2048});
  }
  const std::pair<const char*, SamplingParams> samplers[] = {
      {"SampleGreedy", {}},
      {"SampleTopP", {.temperature = 0.8, .top_p = 0.9}},
      {"SampleLogprobs", {.top_logprobs = 5}}};
  for (const auto& [name, params] : samplers) {
    in_microseconds(benchmark::RegisterBenchmark(name, Sample, backend, params))
        ->ArgNames({"rows", "vocabulary"})
        ->Args({1, 49152})
        ->Args({16, 128256});
  }
}

}  // namespace
}  // namespace tenon::kernels

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const auto backend =
      tenon::kernels::CreateBackend({.device = argc > 1 ? argv[1] : "auto"});
  if (!backend.ok()) {
    std::cerr << backend.status().message() << '\n';
    return EXIT_FAILURE;
  }
  benchmark::AddCustomContext("device", (*backend)->info().name);
  tenon::kernels::RegisterAll(backend->get());
  benchmark::RunSpecifiedBenchmarks();
  return EXIT_SUCCESS;
}
