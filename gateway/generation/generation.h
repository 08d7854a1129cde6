// Turns what a client asks for, in any protocol, into requests for the
// scheduler.

#ifndef TENON_GATEWAY_GENERATION_GENERATION_H_
#define TENON_GATEWAY_GENERATION_GENERATION_H_

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "gateway/generation/byte_budget.h"
#include "gateway/generation/request_limits.h"
#include "gateway/generation/sampling_options.h"
#include "gateway/generation/text_config.h"
#include "gateway/text/stop_matcher.h"
#include "scheduler/scheduler.pb.h"

namespace tenon::gateway {

using TokenIds = std::vector<int32_t>;
using Prompt = std::variant<std::string, TokenIds>;

// Each number is within its own range, and ids are not negative.
struct GenerationSpec {
  std::vector<Prompt> prompts;
  bool add_special_tokens = true;
  // Choices for each prompt.
  int n = 1;
  // A stated number must fit in the context; the default is cut to fit.
  std::optional<int> max_tokens;
  int default_max_tokens = 16;

  SamplingOptions sampling;
  std::optional<uint64_t> seed;
  std::optional<int> top_logprobs;

  std::vector<std::string> stop_strings;  // None is empty.
  TokenIds stop_tokens;
  bool ignore_eos = false;
  bool skip_special_tokens = true;

  int32_t priority = 0;
  int64_t timeout_ms = 0;
  std::string cache_salt;
};

// How to turn a generation's tokens into text.
struct DecodingRules {
  const Tokenizer* tokenizer = nullptr;  // Without one the text is empty.
  bool skip_special_tokens = true;
  std::vector<StopString> stop_strings;
  TokenIds stop_tokens;  // Sorted. They add no text.
};

struct Generation {
  // One request for each choice, the `n` of a prompt together, without ids.
  scheduler::v1::GenerateRequest message;
  // Pays for `message` until the scheduler has read it.
  ByteBudget::Lease lease;
  int n = 1;
  DecodingRules decoding;
};

// Tokenizes, applies the checkpoint's defaults, and checks the result against
// the model and the limits. This can take seconds. `config` must outlive the
// result.
//
// Errors:
//   InvalidArgument: blames a field.
//   ResourceExhausted: `queue` has no room for the message now; retry later.
absl::StatusOr<Generation> PrepareGeneration(const GenerationSpec& spec,
                                             const TextConfig& config,
                                             const scheduler::v1::Limits& model,
                                             const RequestLimits& limits,
                                             ByteBudget& queue);

// For requests that are complete but for their ids, and give no text: those of
// an encoder. Each is one choice. ResourceExhausted as above.
absl::StatusOr<Generation> PrepareEncoding(
    scheduler::v1::GenerateRequest message, ByteBudget& queue);

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_GENERATION_GENERATION_H_
