#ifndef TENON_GATEWAY_OPENAI_CHOICE_WRITER_H_
#define TENON_GATEWAY_OPENAI_CHOICE_WRITER_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "gateway/generation/sink.h"
#include "gateway/tokenizer/tokenizer.h"

namespace tenon::gateway::openai {

// What a response says about each choice, beyond its text.
struct ChoiceFormat {
  bool logprobs = false;
  bool token_ids = false;
  const Tokenizer* tokenizer = nullptr;  // Names the tokens in `logprobs`.
};

// Gathers deltas of one choice, and writes them as an element of "choices": all
// of them for a whole response, or one for a streamed chunk.
class ChoiceWriter {
 public:
  void Add(const Delta& delta, const ChoiceFormat& format);

  size_t size_in_bytes() const;

  // Writes what was gathered, and forgets it. `prompt_ids` is a JSON array, or
  // empty to leave the prompt out.
  void MoveTo(std::string& json, int index, std::string_view prompt_ids,
              const ChoiceFormat& format);

 private:
  void AddLogprobs(const Delta& delta, const Tokenizer* tokenizer);

  std::string text_;
  FinishReason finish_ = FinishReason::kNone;
  // The insides of JSON arrays.
  std::string token_ids_;
  std::string tokens_;
  std::string token_logprobs_;
  std::string top_logprobs_;
  std::string text_offsets_;
};

}  // namespace tenon::gateway::openai

#endif  // TENON_GATEWAY_OPENAI_CHOICE_WRITER_H_
