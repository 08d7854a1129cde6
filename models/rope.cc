#include "models/rope.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "models/config.h"

namespace tenon::models {
namespace {

// Slows the waves that are longer than the original context by `factor`, keeps
// the short ones, and blends those in between.
void ScaleAsLlama3(Config& rope, int64_t original_positions,
                   std::vector<float>& frequencies) {
  const float factor = rope.Number("factor");
  const double low = rope.Number("low_freq_factor");
  const double high = rope.Number("high_freq_factor");
  if (high < low) rope.Refuse("high_freq_factor", "is below low_freq_factor");
  const float longest = original_positions / low;
  const float shortest = original_positions / high;
  for (float& frequency : frequencies) {
    // PyTorch divides a number by a tensor through the tensor's reciprocal.
    const float wavelength = 1 / frequency * (2 * std::numbers::pi_v<float>);
    if (wavelength > longest) {
      frequency /= factor;
    } else if (wavelength >= shortest) {
      const float blend =
          (1 / wavelength * original_positions - static_cast<float>(low)) /
          static_cast<float>(high - low);
      frequency = (1 - blend) * frequency / factor + blend * frequency;
    }
  }
}

}  // namespace

std::vector<float> ReadInverseFrequencies(Config& config, int64_t head_size,
                                          int64_t max_positions) {
  Config rope = config.Section(config.Has("rope_scaling") ? "rope_scaling"
                                                          : "rope_parameters");
  for (Config* place : {&config, &rope}) {
    if (place->Number("partial_rotary_factor", 1) != 1) {
      place->Refuse("partial_rotary_factor", "is supported only as 1");
    }
  }
  if (config.Flag("rope_interleaved", false)) {
    config.Refuse("rope_interleaved", "is not supported");
  }

  const float theta =
      rope.Number("rope_theta", config.Number("rope_theta", 10000));
  std::vector<float> frequencies;
  for (int64_t i = 0; i + 1 < head_size; i += 2) {
    frequencies.push_back(1 /
                          std::pow(theta, static_cast<float>(i) / head_size));
  }

  const char* type_key = rope.Has("rope_type") ? "rope_type" : "type";
  const std::string type = rope.Text(type_key, "default");
  if (type == "linear") {
    const float factor = rope.Number("factor");
    for (float& frequency : frequencies) frequency /= factor;
  } else if (type == "llama3") {
    const char* key = "original_max_position_embeddings";
    ScaleAsLlama3(rope, config.Size(key, rope.Size(key, max_positions)),
                  frequencies);
  } else if (type != "default") {
    rope.Refuse(type_key, absl::StrCat("is '", type,
                                       "'; only default, linear and llama3 "
                                       "are supported"));
  }
  if (!std::ranges::all_of(frequencies,
                           [](float x) { return std::isfinite(x); })) {
    rope.Refuse(type_key, "has settings whose frequencies are not finite");
  }
  return frequencies;
}

}  // namespace tenon::models
