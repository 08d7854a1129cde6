#ifndef TENON_MODELS_ROPE_H_
#define TENON_MODELS_ROPE_H_

#include <cstdint>
#include <vector>

#include "models/config.h"

namespace tenon::models {

// The head_size / 2 inverse frequencies of the rotary embedding that `config`
// describes, in transformers 5's fields or in the older ones. Supports the
// types "default", "linear" and "llama3"; errors go to `config`.
//
// Each step is rounded to fp32, as in transformers: positions in the thousands
// multiply any difference.
std::vector<float> ReadInverseFrequencies(Config& config, int64_t head_size,
                                          int64_t max_positions);

}  // namespace tenon::models

#endif  // TENON_MODELS_ROPE_H_
