#include "gateway/tools/reasoning.h"

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

namespace tenon::gateway {

Thinking ThinkingAfter(std::string_view prompt, std::string_view continued,
                       ReasoningFormat format) {
  if (format == ReasoningFormat::kNone) return Thinking::kOver;
  continued = absl::StripAsciiWhitespace(continued);
  prompt = absl::StripTrailingAsciiWhitespace(prompt);
  if (!continued.empty()) {
    const bool is_open = continued.starts_with(kThinkStart) &&
                         !absl::StrContains(continued, kThinkEnd);
    return is_open ? Thinking::kBegun : Thinking::kOver;
  }
  if (prompt.ends_with(kThinkEnd)) return Thinking::kOver;
  return prompt.ends_with(kThinkStart) || format == ReasoningFormat::kImplied
             ? Thinking::kBegun
             : Thinking::kOptional;
}

ReasoningSplitter::ReasoningSplitter(Thinking thinking)
    : begun_(thinking == Thinking::kBegun),
      state_(thinking == Thinking::kOver ? State::kAnswer : State::kStart) {}

void ReasoningSplitter::Add(std::string_view text, std::string& reasoning,
                            std::string& answer) {
  while (!text.empty() && state_ != State::kAnswer) {
    if (Take(text.front(), reasoning, answer)) text.remove_prefix(1);
  }
  answer += text;
}

void ReasoningSplitter::Finish(std::string& reasoning, std::string& answer) {
  Release(state_ == State::kStart && !begun_ ? answer : reasoning);
}

bool ReasoningSplitter::Take(char byte, std::string& reasoning,
                             std::string& answer) {
  switch (state_) {
    case State::kStart:
      if (Hold(byte, kThinkStart)) {
        if (matched_ == kThinkStart) {
          line_breaks_ = 0;
          matched_ = {};
          state_ = State::kSpanStart;
        }
        return true;
      }
      if (begun_) {
        // A lone "<" may yet be the start of the end.
        line_breaks_ = 0;
        if (!kThinkEnd.starts_with(matched_)) Release(reasoning);
        state_ = State::kSpan;
      } else {
        Release(answer);
        state_ = State::kAnswer;
      }
      return false;
    case State::kSpanStart:
      if (byte != '\n') state_ = State::kSpan;
      return byte == '\n';
    case State::kSpan:
      if (!Hold(byte, kThinkEnd)) {
        Release(reasoning);
        if (!Hold(byte, kThinkEnd)) reasoning += byte;
      } else if (matched_ == kThinkEnd) {
        line_breaks_ = 0;
        matched_ = {};
        state_ = State::kAnswerStart;
      }
      return true;
    case State::kAnswerStart:
      if (byte != '\n') state_ = State::kAnswer;
      return byte == '\n';
    case State::kAnswer:
      break;
  }
  return false;
}

bool ReasoningSplitter::Hold(char byte, std::string_view marker) {
  if (byte == '\n' && matched_.empty()) {
    ++line_breaks_;
    return true;
  }
  if (byte != marker[matched_.size()]) return false;
  matched_ = marker.substr(0, matched_.size() + 1);
  return true;
}

void ReasoningSplitter::Release(std::string& text) {
  text.append(std::exchange(line_breaks_, 0), '\n');
  text += std::exchange(matched_, {});
}

}  // namespace tenon::gateway
