#include "gateway/generation/choice_decoder.h"

#include <algorithm>
#include <cstddef>
#include <string>

#include "gateway/text/utf8.h"

namespace tenon::gateway {

ChoiceDecoder::ChoiceDecoder(const DecodingRules& rules, int choice)
    : rules_(&rules), choice_(choice), stop_matcher_(rules.stop_strings) {
  if (rules.tokenizer != nullptr) {
    decoder_.emplace(*rules.tokenizer, rules.skip_special_tokens);
  }
}

Delta ChoiceDecoder::Decode(const scheduler::v1::Output& output,
                            std::string& text) {
  Delta delta{
      .choice = choice_, .text_offset = characters_, .vector = output.vector()};
  text.clear();
  if (output.has_token()) {
    delta.token = output.token();
    if (decoder_ &&
        !std::ranges::binary_search(rules_->stop_tokens, output.token())) {
      decoder_->Append(output.token(), text);
    }
  }
  if (output.has_logprobs()) {
    const auto& logprobs = output.logprobs();
    const size_t count =
        std::min(logprobs.top_tokens_size(), logprobs.top_logprobs_size());
    delta.logprobs = {.logprob = logprobs.logprob(),
                      .top_tokens = {logprobs.top_tokens().data(), count},
                      .top_logprobs = {logprobs.top_logprobs().data(), count}};
  }
  if (output.has_finish() && decoder_) decoder_->Finish(text);
  characters_ += CountCharacters(text);

  if (stop_matcher_.Filter(text)) {
    delta.finish = FinishReason::kStop;
  } else if (output.has_finish()) {
    stop_matcher_.Finish(text);
    const bool ran_out =
        output.finish().reason() == scheduler::v1::Finish::REASON_LENGTH;
    delta.finish = ran_out ? FinishReason::kLength : FinishReason::kStop;
  }
  delta.text = text;
  return delta;
}

}  // namespace tenon::gateway
