#ifndef TENON_GATEWAY_GENERATION_TEXT_CONFIG_H_
#define TENON_GATEWAY_GENERATION_TEXT_CONFIG_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gateway/generation/sampling_options.h"
#include "gateway/tokenizer/tokenizer.h"

namespace tenon::gateway {

// What a checkpoint says about its text.
struct TextConfig {
  std::optional<Tokenizer> tokenizer;
  std::vector<int32_t> eos_tokens;
  SamplingOptions sampling_defaults;
};

// Reads tokenizer.json, generation_config.json and config.json. Any of them may
// be missing; one that is damaged is an error that names it.
absl::StatusOr<TextConfig> LoadTextConfig(const std::string& folder);

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_GENERATION_TEXT_CONFIG_H_
