// The span from <think> to </think>, with which some models open an answer.

#ifndef TENON_GATEWAY_TOOLS_REASONING_H_
#define TENON_GATEWAY_TOOLS_REASONING_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "gateway/tools/dialect.h"

namespace tenon::gateway {

// Where a prompt leaves the model.
enum class Thinking {
  kOver,      // All that it writes is the answer.
  kOptional,  // It may open the span, or answer at once.
  kBegun,     // It is inside the span.
};

// `continued` is the text of the message that `prompt` ends inside, if any.
// Markers in other messages have no effect.
Thinking ThinkingAfter(std::string_view prompt, std::string_view continued,
                       ReasoningFormat format);

// Divides a stream of text into reasoning and answer. The markers, and the line
// breaks next to them, belong to neither. Where the stream is cut makes no
// difference, and time is linear in its length.
class ReasoningSplitter {
 public:
  explicit ReasoningSplitter(Thinking thinking);

  // Appends all that is now certain. Whole characters stay whole.
  void Add(std::string_view text, std::string& reasoning, std::string& answer);

  // Appends what was held back.
  void Finish(std::string& reasoning, std::string& answer);

 private:
  enum class State { kStart, kSpanStart, kSpan, kAnswerStart, kAnswer };

  // Returns false if `byte` is left for the next state.
  bool Take(char byte, std::string& reasoning, std::string& answer);
  // Whether `byte` carries on a run of line breaks and then `marker`.
  bool Hold(char byte, std::string_view marker);
  void Release(std::string& text);

  const bool begun_;
  State state_;
  // What is held back: so many line breaks, and then the start of a marker.
  size_t line_breaks_ = 0;
  std::string_view matched_;
};

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TOOLS_REASONING_H_
