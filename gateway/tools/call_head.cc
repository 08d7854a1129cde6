#include "gateway/tools/call_head.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"

namespace tenon::gateway {
namespace {

bool StartsAKey(std::string_view text) {
  constexpr std::string_view kKeys[] = {"name", "type", "arguments",
                                        "parameters"};
  return std::ranges::any_of(
      kKeys, [&](std::string_view key) { return key.starts_with(text); });
}

}  // namespace

void ObjectScanner::Add(char byte) {
  if (in_string_) {
    in_string_ = escaped_ || byte != '"';
    escaped_ = !escaped_ && byte == '\\';
  } else if (byte == '"') {
    in_string_ = true;
  } else if (byte == '{') {
    ++depth_;
  } else if (byte == '}') {
    --depth_;
  }
}

CallHead::Verdict CallHead::Add(char byte) {
  const bool keeps_spaces = state_ == State::kKey || state_ == State::kString ||
                            state_ == State::kArguments;
  if (!keeps_spaces && absl::ascii_isspace(byte)) return Verdict::kUndecided;
  switch (state_) {
    case State::kBeforeObject:
      return Expect('{', byte, State::kBeforeKey);
    case State::kBeforeKey:
      key_.clear();
      return Expect('"', byte, State::kKey);
    case State::kKey:
      if (byte == '"') return Expect('"', byte, State::kBeforeColon);
      key_ += byte;
      return StartsAKey(key_) ? Verdict::kUndecided : Verdict::kNotACall;
    case State::kBeforeColon:
      return Expect(':', byte, State::kBeforeValue);
    case State::kBeforeValue:
      return BeginValue(byte);
    case State::kString:
      if (byte == '"') return EndString();
      string_ += byte;
      return Verdict::kUndecided;
    case State::kArguments:
      arguments_ += byte;
      scanner_.Add(byte);
      if (!scanner_.is_open()) state_ = State::kAfterValue;
      return Verdict::kUndecided;
    case State::kAfterValue:
      if (byte == '}' && !name_.empty()) return Verdict::kComplete;
      return Expect(',', byte, State::kBeforeKey);
  }
  return Verdict::kNotACall;
}

CallHead::Verdict CallHead::Expect(char expected, char byte, State next) {
  state_ = next;
  return byte == expected ? Verdict::kUndecided : Verdict::kNotACall;
}

CallHead::Verdict CallHead::BeginValue(char byte) {
  if (key_ == "type" || (key_ == "name" && name_.empty())) {
    return Expect('"', byte, State::kString);
  }
  if ((key_ != "arguments" && key_ != "parameters") || byte != '{' ||
      !arguments_.empty()) {
    return Verdict::kNotACall;
  }
  if (!name_.empty()) return Verdict::kArgumentsFollow;
  state_ = State::kArguments;
  return Add(byte);
}

CallHead::Verdict CallHead::EndString() {
  state_ = State::kAfterValue;
  std::string text = std::exchange(string_, {});
  if (key_ == "type") {
    return text == "function" ? Verdict::kUndecided : Verdict::kNotACall;
  }
  name_ = std::move(text);
  return tools_->contains(name_) ? Verdict::kUndecided : Verdict::kNotACall;
}

}  // namespace tenon::gateway
