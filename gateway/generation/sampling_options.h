#ifndef TENON_GATEWAY_GENERATION_SAMPLING_OPTIONS_H_
#define TENON_GATEWAY_GENERATION_SAMPLING_OPTIONS_H_

#include <optional>

#include "absl/status/statusor.h"
#include "gateway/text/json_field.h"

namespace tenon::gateway {

inline constexpr double kMaxTemperature = 100;

// The settings that both a request and a checkpoint may state.
struct SamplingOptions {
  std::optional<double> temperature;
  std::optional<int> top_k;  // 0 keeps all.
  std::optional<double> top_p;
  std::optional<double> min_p;
  std::optional<double> repetition_penalty;
};

// Reads and checks the members of `object` that have those names.
absl::StatusOr<SamplingOptions> ReadSamplingOptions(JsonField object);

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_GENERATION_SAMPLING_OPTIONS_H_
