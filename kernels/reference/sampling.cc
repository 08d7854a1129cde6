// The definition of sampling, in double precision and with a full sort.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "common/step_buffers.h"
#include "kernels/random.h"
#include "kernels/reference/reference_ops.h"

namespace tenon::kernels::reference {
namespace {

// Most likely first, and the lowest id first among equals.
std::vector<int32_t> RankTokens(std::span<const float> logits) {
  std::vector<int32_t> ranked(logits.size());
  std::iota(ranked.begin(), ranked.end(), 0);
  std::ranges::stable_sort(
      ranked, [&](int32_t a, int32_t b) { return logits[a] > logits[b]; });
  return ranked;
}

int32_t Choose(std::span<const float> logits, std::span<const int32_t> ranked,
               const SamplingParams& params, double uniform) {
  if (params.temperature == 0) return ranked.front();

  // A token is kept if its logit is at least `cutoff`, so ties stay together.
  float cutoff = -INFINITY;
  const auto weight = [&](int32_t token) {
    if (logits[token] < cutoff) return 0.0;
    return std::exp((double{logits[token]} - logits[ranked.front()]) /
                    params.temperature);
  };
  const auto total_weight = [&] {
    double total = 0;
    for (const int32_t token : ranked) total += weight(token);
    return total;
  };

  if (params.top_k > 0 && params.top_k < std::ssize(ranked)) {
    cutoff = logits[ranked[params.top_k - 1]];
  }
  if (params.top_p < 1) {
    double missing = params.top_p * total_weight();
    for (const int32_t token : ranked) {
      missing -= weight(token);
      if (missing <= 0) {
        cutoff = logits[token];
        break;
      }
    }
  }

  // The kept tokens divide [0, 1) among them in the order of their ids.
  double remaining = uniform * total_weight();
  for (int32_t token = 0; token < std::ssize(logits); ++token) {
    remaining -= weight(token);
    if (remaining < 0) return token;
  }
  return ranked.front();
}

void WriteLogprobs(std::span<const float> logits,
                   std::span<const int32_t> ranked, int32_t count,
                   SampledToken& sampled) {
  const double max = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - max);
  const double log_sum = max + std::log(sum);

  sampled.logprob = logits[sampled.token] - log_sum;
  for (int32_t i = 0; i < count; ++i) {
    const bool exists = i < std::ssize(ranked) && logits[ranked[i]] > -INFINITY;
    sampled.top_tokens[i] = exists ? ranked[i] : kNoToken;
    sampled.top_logprobs[i] = exists ? logits[ranked[i]] - log_sum : -INFINITY;
  }
}

void SampleRow(std::span<const float> logits, const SamplingParams& params,
               int32_t position, SampledToken& sampled) {
  // Tokens past the limit are never chosen or listed, but they do take their
  // share of the model's probability.
  const std::span<const float> allowed = logits.first(params.token_limit);
  const auto is_broken = [](float x) { return std::isnan(x) || x == INFINITY; };
  if (std::ranges::any_of(logits, is_broken) ||
      std::ranges::max(allowed) == -INFINITY) {
    sampled.token = kNoToken;
    return;
  }
  const std::vector<int32_t> ranked = RankTokens(allowed);
  sampled.token =
      Choose(allowed, ranked, params, UniformAt(params.seed, position));
  if (params.top_logprobs >= 0) {
    WriteLogprobs(logits, ranked, params.top_logprobs, sampled);
  }
}

}  // namespace

void Run(const SampleOp& op, const StepShape& shape) {
  for (int32_t output = 0; output < shape.num_outputs; ++output) {
    const int32_t row = op.step.output_rows[output];
    const SequenceChunk& chunk = op.step.ChunkOfRow(row);
    const float* logits = static_cast<const float*>(op.logits.data) +
                          output * op.logits.row_stride;
    SampledToken& sampled = op.step.sampled[output];
    SampleRow({logits, logits + op.logits.columns}, chunk.sampling,
              op.step.positions[row], sampled);
    op.step.last_tokens[chunk.slot] = std::max(sampled.token, 0);
  }
}

}  // namespace tenon::kernels::reference
