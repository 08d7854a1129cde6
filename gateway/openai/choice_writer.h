#ifndef TENON_GATEWAY_OPENAI_CHOICE_WRITER_H_
#define TENON_GATEWAY_OPENAI_CHOICE_WRITER_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "gateway/generation/sink.h"
#include "gateway/tokenizer/tokenizer.h"

namespace tenon::gateway::openai {

// Gathers the deltas of one choice, and writes them as an element of "choices":
// all of them for a whole response, or one at a time for a stream.
class ChoiceWriter {
 public:
  virtual ~ChoiceWriter() = default;

  virtual void Add(const Delta& delta) = 0;

  virtual size_t size_in_bytes() const = 0;

  // Writes what was gathered, and forgets it.
  virtual void MoveTo(std::string& json) = 0;
};

// What a response says about each choice, beyond its text.
struct ChoiceFormat {
  bool logprobs = false;
  bool token_ids = false;
  const Tokenizer* tokenizer = nullptr;  // Names the tokens in `logprobs`.
};

// Adds a comma to the inside of a JSON array, unless it is empty.
std::string& NextElement(std::string& list);

std::string JsonArray(std::span<const int32_t> numbers);

// Empty without a tokenizer.
std::string_view TokenBytes(int32_t id, const Tokenizer* tokenizer);

// Writes a JSON string: the token's text, its bytes in hex if they are not
// whole characters, or its id if it has none.
void AppendTokenName(int32_t id, std::string_view bytes, std::string& json);

void AppendLogprob(float logprob, std::string& json);

std::string_view FinishJson(FinishReason finish);

// 32 random hexadecimal digits.
std::string RandomId();

}  // namespace tenon::gateway::openai

#endif  // TENON_GATEWAY_OPENAI_CHOICE_WRITER_H_
