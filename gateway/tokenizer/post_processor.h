#ifndef TENON_GATEWAY_TOKENIZER_POST_PROCESSOR_H_
#define TENON_GATEWAY_TOKENIZER_POST_PROCESSOR_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "gateway/text/json_field.h"

namespace tenon::gateway {

// The special tokens that a post-processor puts around a single text.
struct Framing {
  std::vector<int32_t> before;
  std::vector<int32_t> after;
};

// An absent `config` adds nothing.
absl::StatusOr<Framing> LoadPostProcessor(JsonField config);

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TOKENIZER_POST_PROCESSOR_H_
