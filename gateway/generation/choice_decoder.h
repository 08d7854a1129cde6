#ifndef TENON_GATEWAY_GENERATION_CHOICE_DECODER_H_
#define TENON_GATEWAY_GENERATION_CHOICE_DECODER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gateway/generation/generation.h"
#include "gateway/generation/sink.h"
#include "gateway/text/stop_matcher.h"
#include "gateway/tokenizer/tokenizer.h"
#include "scheduler/scheduler.pb.h"

namespace tenon::gateway {

// What a Delta points into, besides its output. Reused for every token.
struct DeltaBuffers {
  std::string text;
  std::vector<Logprobs> prompt_logprobs;
};

// Turns the scheduler's outputs for one choice into text, up to a stop string.
class ChoiceDecoder {
 public:
  // `rules` must outlive the decoder.
  ChoiceDecoder(const DecodingRules& rules, int choice);

  // `output` is not a failure. The result points into it and into `buffers`,
  // which are overwritten. Must not be called again once a result has a
  // `finish`.
  Delta Decode(const scheduler::v1::Output& output, DeltaBuffers& buffers);

 private:
  const DecodingRules* rules_;
  int choice_;
  std::optional<IncrementalDecoder> decoder_;
  StopMatcher stop_matcher_;
  int tokens_ = 0;
  int64_t characters_ = 0;
};

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_GENERATION_CHOICE_DECODER_H_
