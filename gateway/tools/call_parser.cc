#include "gateway/tools/call_parser.h"

#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"

namespace tenon::gateway {

CallParser::CallParser(CallFormat format, const ToolNames& tools)
    : is_hermes_(format == CallFormat::kHermes),
      start_marker_(is_hermes_ ? kCallStart : kPythonTag),
      tools_(&tools),
      head_(tools) {}

void CallParser::Add(std::string_view text, std::string& content,
                     std::vector<CallFragment>& calls) {
  while (!text.empty() && state_ != State::kPlainText) {
    if (held_.size() >= kMaxHeldBytes) {
      Release(content);
    } else if (Take(text.front(), content, calls)) {
      text.remove_prefix(1);
    }
  }
  content += text;
}

void CallParser::Finish(std::string& content) {
  const bool ends_with_call =
      follows_call_ && state_ != State::kStartMarker && state_ != State::kHead;
  if (!ends_with_call) content += held_;
  held_.clear();
}

bool CallParser::Take(char byte, std::string& content,
                      std::vector<CallFragment>& calls) {
  switch (state_) {
    case State::kBetween:
      return TakeBetween(byte, content);
    case State::kStartMarker:
      if (byte != start_marker_[matched_]) {
        Release(content);
        return false;
      }
      held_ += byte;
      if (++matched_ == start_marker_.size()) Enter(State::kHead);
      return true;
    case State::kHead:
      return TakeHead(byte, content, calls);
    case State::kArguments:
      return TakeArguments(byte, calls);
    case State::kClosingBrace:
    case State::kEndMarker:
      return TakeEnding(byte, content);
    case State::kPlainText:
      break;
  }
  return false;
}

bool CallParser::TakeBetween(char byte, std::string& content) {
  const bool separates = !is_hermes_ && follows_call_ && byte == ';';
  if (absl::ascii_isspace(byte) || separates) {
    held_ += byte;
    return true;
  }
  if (byte == start_marker_.front()) {
    Enter(State::kStartMarker);
    return false;
  }
  if (byte == '{' && !is_hermes_) {
    Enter(State::kHead);
    return false;
  }
  Release(content);
  content += byte;
  return true;
}

bool CallParser::TakeHead(char byte, std::string& content,
                          std::vector<CallFragment>& calls) {
  const CallHead::Verdict verdict = head_.Add(byte);
  if (verdict == CallHead::Verdict::kUndecided) {
    held_ += byte;
    return true;
  }
  if (verdict == CallHead::Verdict::kNotACall) {
    Release(content);
    return false;
  }
  held_.clear();
  follows_call_ = true;
  calls.push_back({.index = num_calls_++, .name = head_.name()});
  if (verdict == CallHead::Verdict::kArgumentsFollow) {
    Enter(State::kArguments);
    return false;
  }
  calls.back().arguments = head_.arguments().empty() ? "{}" : head_.arguments();
  EndCall();
  return true;
}

bool CallParser::TakeArguments(char byte, std::vector<CallFragment>& calls) {
  // Arguments that lack a brace must not swallow the calls after them.
  if (is_hermes_ && byte == kCallEnd.front() && !arguments_.in_string()) {
    EndCall();
    return false;
  }
  if (calls.empty()) calls.push_back({.index = num_calls_ - 1});
  calls.back().arguments += byte;
  arguments_.Add(byte);
  if (!arguments_.is_open()) Enter(State::kClosingBrace);
  return true;
}

// Models leave out the brace or the marker often enough to forgive it.
bool CallParser::TakeEnding(char byte, std::string& content) {
  if (matched_ == 0 && absl::ascii_isspace(byte)) {
    held_ += byte;
    return true;
  }
  if (state_ == State::kClosingBrace) {
    if (byte == '}') held_.clear();
    EndCall();
    return byte == '}';
  }
  if (byte == kCallEnd[matched_]) {
    held_ += byte;
    if (++matched_ == kCallEnd.size()) {
      held_.clear();
      Enter(State::kBetween);
    }
    return true;
  }
  if (kCallStart.starts_with(kCallEnd.substr(0, matched_))) {
    // What has matched so far may start the next call instead.
    state_ = matched_ == 0 ? State::kBetween : State::kStartMarker;
  } else {
    Release(content);
  }
  return false;
}

void CallParser::Enter(State state) {
  state_ = state;
  matched_ = 0;
  if (state == State::kHead) head_ = CallHead(*tools_);
  if (state == State::kArguments) arguments_ = {};
}

void CallParser::EndCall() {
  Enter(is_hermes_ ? State::kEndMarker : State::kBetween);
}

void CallParser::Release(std::string& content) {
  content += held_;
  held_.clear();
  follows_call_ = false;
  Enter(is_hermes_ ? State::kBetween : State::kPlainText);
}

}  // namespace tenon::gateway
