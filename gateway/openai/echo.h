#ifndef TENON_GATEWAY_OPENAI_ECHO_H_
#define TENON_GATEWAY_OPENAI_ECHO_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "gateway/generation/generation.h"

namespace tenon::gateway::openai {

// A prompt as a completion repeats it.
struct Echo {
  std::string text;
  int64_t characters = 0;
  TokenIds tokens;
  // For each token, how many characters come before it.
  std::vector<int64_t> offsets;
};

// `tokens` are those of `prompt`. A text is repeated exactly, so its offsets
// are approximate where the tokenizer's normalizer changes it. Ids are decoded
// as the answer is.
Echo MakeEcho(const Prompt& prompt, std::span<const int32_t> tokens,
              const DecodingRules& rules);

}  // namespace tenon::gateway::openai

#endif  // TENON_GATEWAY_OPENAI_ECHO_H_
