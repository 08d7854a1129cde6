// Sampling as reference/sampling.cc defines it, without sorting: the cut-offs
// of top-k and top-p are found by bisecting the logit.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>

#include "common/step_buffers.h"
#include "kernels/cpu/cpu_ops.h"
#include "kernels/random.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/sampling.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"
#include "kernels/cpu/vector-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::cpu::HWY_NAMESPACE {
namespace {

using Logits = std::span<const float>;

// Sums are taken in fp32 within a block and in fp64 across blocks.
constexpr int64_t kBlock = 256;

// NaN if any is.
float Largest(Logits logits) {
  Vector largest = Splat(-INFINITY);
  auto any_nan = hn::MaskFalse(kFloats);
  ForEachVector(logits.size(), [&](int64_t i, int count) HWY_ATTR {
    const Vector x = LoadSome(logits.data() + i, count, -INFINITY);
    largest = hn::Max(largest, x);
    any_nan = hn::Or(any_nan, hn::IsNaN(x));
  });
  return hn::AllFalse(kFloats, any_nan) ? hn::ReduceMax(kFloats, largest) : NAN;
}

// The first token from `first` on whose logit is at least `cutoff`, or the
// size.
int64_t FindAtLeast(Logits logits, int64_t first, float cutoff) {
  for (int64_t i = first; i < std::ssize(logits); i += kLanes) {
    const int count = std::min<int64_t>(kLanes, logits.size() - i);
    const Vector x = LoadSome(logits.data() + i, count, NAN);
    const intptr_t lane = hn::FindFirstTrue(kFloats, hn::Ge(x, Splat(cutoff)));
    if (lane >= 0) return i + lane;
  }
  return logits.size();
}

void WriteWeights(Logits logits, float max, float temperature, float* weights) {
  ForEachVector(logits.size(), [&](int64_t i, int count) HWY_ATTR {
    const Vector x = hn::Sub(LoadSome(logits.data() + i, count), Splat(max));
    StoreSome(ExpOfNegative(hn::Div(x, Splat(temperature))), weights + i,
              count);
  });
}

// The weight of the tokens in one block whose logit is at least `cutoff`.
// Without `weights`, their number.
HWY_INLINE Vector BlockWeight(Logits logits, const float* weights,
                              int64_t first, float cutoff) {
  Vector sum = Splat(0);
  const int64_t size = std::min<int64_t>(kBlock, logits.size() - first);
  ForEachVector(size, [&](int64_t i, int count) HWY_ATTR {
    const Vector x = LoadSome(logits.data() + first + i, count, NAN);
    const Vector weight =
        weights ? LoadSome(weights + first + i, count) : Splat(1);
    sum = hn::Add(sum, hn::IfThenElseZero(hn::Ge(x, Splat(cutoff)), weight));
  });
  return sum;
}

double KeptWeight(Logits logits, const float* weights, float cutoff) {
  double total = 0;
  for (int64_t first = 0; first < std::ssize(logits); first += kBlock) {
    total +=
        hn::ReduceSum(kFloats, BlockWeight(logits, weights, first, cutoff));
  }
  return total;
}

// Maps the bits of floats to integers in the same order, and back.
int32_t FlipNegative(int32_t bits) {
  return bits < 0 ? bits ^ INT32_MAX : bits;
}

// The highest cut-off from `low` to `high` that keeps `needed` weight, which
// `low` does.
float HighestCutoff(Logits logits, const float* weights, double needed,
                    float low, float high) {
  const auto to_float = [](int64_t key) {
    return std::bit_cast<float>(FlipNegative(key));
  };
  int64_t enough = FlipNegative(std::bit_cast<int32_t>(low));
  int64_t too_high = FlipNegative(std::bit_cast<int32_t>(high)) + int64_t{1};
  while (too_high - enough > 1) {
    const int64_t middle = enough + (too_high - enough) / 2;
    const double kept = KeptWeight(logits, weights, to_float(middle));
    (kept >= needed ? enough : too_high) = middle;
  }
  return to_float(enough);
}

int32_t Draw(Logits logits, float max, const SamplingParams& params,
             float uniform, float* weights) {
  WriteWeights(logits, max, params.temperature, weights);
  float cutoff = -INFINITY;
  if (params.top_k > 0 && params.top_k < std::ssize(logits)) {
    cutoff = HighestCutoff(logits, nullptr, params.top_k, cutoff, max);
  }
  if (params.top_p < 1) {
    const double needed = params.top_p * KeptWeight(logits, weights, cutoff);
    cutoff = HighestCutoff(logits, weights, needed, cutoff, max);
  }

  double remaining = uniform * KeptWeight(logits, weights, cutoff);
  int32_t chosen = kNoToken;
  for (int64_t first = 0; first < std::ssize(logits); first += kBlock) {
    const float block =
        hn::ReduceSum(kFloats, BlockWeight(logits, weights, first, cutoff));
    if (remaining >= block) {
      remaining -= block;
      continue;
    }
    // Should rounding leave some over, the block's last kept token takes it.
    const int64_t end = std::min<int64_t>(first + kBlock, logits.size());
    for (int64_t token = first; token < end && remaining >= 0; ++token) {
      if (logits[token] < cutoff || weights[token] == 0) continue;
      remaining -= weights[token];
      chosen = token;
    }
    break;
  }
  return chosen;
}

void ListMostLikely(Logits logits, int count, SampledToken& sampled) {
  int32_t* tokens = sampled.top_tokens;
  float* values = sampled.top_logprobs;
  std::fill_n(tokens, count, kNoToken);
  std::fill_n(values, count, -INFINITY);
  for (int64_t token = 0; count > 0; ++token) {
    token =
        FindAtLeast(logits, token, std::nextafter(values[count - 1], INFINITY));
    if (token == std::ssize(logits)) return;
    int place = count - 1;
    for (; place > 0 && values[place - 1] < logits[token]; --place) {
      tokens[place] = tokens[place - 1];
      values[place] = values[place - 1];
    }
    tokens[place] = token;
    values[place] = logits[token];
  }
}

void SampleRow(Logits logits, const SamplingParams& params, int32_t position,
               float* weights, SampledToken& sampled) {
  const Logits allowed = logits.first(params.token_limit);
  const float max_allowed = Largest(allowed);
  const float max_other = Largest(logits.subspan(params.token_limit));
  if (!std::isfinite(max_allowed) || !(max_other < INFINITY)) {
    sampled.token = kNoToken;
    return;
  }
  sampled.token = params.temperature == 0
                      ? FindAtLeast(allowed, 0, max_allowed)
                      : Draw(allowed, max_allowed, params,
                             UniformAt(params.seed, position), weights);
  if (params.top_logprobs < 0) return;

  const float max = std::max(max_allowed, max_other);
  WriteWeights(logits, max, 1, weights);
  const double log_sum = max + std::log(KeptWeight(logits, weights, -INFINITY));
  sampled.logprob = logits[sampled.token] - log_sum;
  ListMostLikely(allowed, params.top_logprobs, sampled);
  for (int i = 0; i < params.top_logprobs; ++i)
    sampled.top_logprobs[i] -= log_sum;
}

void RunSample(const SampleOp& op, const StepShape& shape,
               const Threads& threads) {
  threads.pool->Run(shape.num_outputs, [&](int output, int thread) HWY_ATTR {
    const int32_t row = op.step.output_rows[output];
    const SequenceChunk& chunk = op.step.ChunkOfRow(row);
    SampledToken& sampled = op.step.sampled[output];
    SampleRow(Logits(RowOf(op.logits, output), op.logits.columns),
              chunk.sampling, op.step.positions[row], threads.Scratch(thread),
              sampled);
    op.step.last_tokens[chunk.slot] = std::max(sampled.token, 0);
  });
}

}  // namespace
}  // namespace tenon::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::cpu {

HWY_EXPORT(RunSample);
void Run(const SampleOp& op, const StepShape& shape, const Threads& threads) {
  HWY_DYNAMIC_DISPATCH(RunSample)(op, shape, threads);
}

}  // namespace tenon::kernels::cpu
#endif  // HWY_ONCE
