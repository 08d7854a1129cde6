#include "common/sampling.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "common/status.h"

namespace tenon {

absl::StatusOr<SamplingParams> ResolveSampling(
    const common::v1::Sampling& sampling, int32_t vocabulary_size) {
  const float top_p = sampling.has_top_p() ? sampling.top_p() : 1;
  if (!std::isfinite(sampling.temperature()) || sampling.temperature() < 0) {
    return InvalidArgument("temperature must be finite and at least 0");
  }
  if (!(top_p > 0 && top_p <= 1))
    return InvalidArgument("top_p must be in (0, 1]");
  if (sampling.top_k() < 0) return InvalidArgument("top_k must be at least 0");
  if (sampling.token_limit() < 0)
    return InvalidArgument("token_limit must be at least 0");
  if (sampling.top_logprobs() < 0 ||
      sampling.top_logprobs() > kMaxTopLogprobs) {
    return InvalidArgument("top_logprobs must be from 0 to ", kMaxTopLogprobs);
  }
  return SamplingParams{
      .seed = sampling.seed(),
      .temperature = sampling.temperature(),
      .top_p = top_p,
      .top_k = sampling.top_k(),
      .token_limit = sampling.token_limit() == 0
                         ? vocabulary_size
                         : std::min(sampling.token_limit(), vocabulary_size),
      .top_logprobs =
          sampling.has_top_logprobs() ? sampling.top_logprobs() : -1};
}

}  // namespace tenon
