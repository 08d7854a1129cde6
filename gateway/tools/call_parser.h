#ifndef TENON_GATEWAY_TOOLS_CALL_PARSER_H_
#define TENON_GATEWAY_TOOLS_CALL_PARSER_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "gateway/tools/call_head.h"
#include "gateway/tools/dialect.h"

namespace tenon::gateway {

// A call, or the next part of one.
struct CallFragment {
  int index = 0;
  std::string name;  // Only in a call's first fragment.
  std::string arguments;
};

// Takes the tool calls out of a stream of text. All else is content, but for
// the whitespace before a call and after the last. Where the stream is cut
// makes no difference, and time is linear in its length.
class CallParser {
 public:
  // What may be a call becomes content once it has been undecided for so long.
  static constexpr size_t kMaxHeldBytes = size_t{64} << 10;

  // `tools` must outlive the parser.
  CallParser(CallFormat format, const ToolNames& tools);

  // Appends all that is now certain, so that `calls` has at most one fragment
  // of each call. Whole characters stay whole. A call without arguments gets
  // "{}"; others get the model's own text.
  void Add(std::string_view text, std::string& content,
           std::vector<CallFragment>& calls);

  // Appends what was held back.
  void Finish(std::string& content);

  int num_calls() const { return num_calls_; }
  // Whether the text so far ends inside the arguments of a call.
  bool in_arguments() const { return state_ == State::kArguments; }

 private:
  enum class State {
    kBetween,      // A call may start here.
    kStartMarker,  // Inside <tool_call> or <|python_tag|>.
    kHead,
    kArguments,
    kClosingBrace,
    kEndMarker,  // Before or inside </tool_call>.
    kPlainText,  // No call can follow.
  };

  // Each returns false if `byte` is left for the next state.
  bool Take(char byte, std::string& content, std::vector<CallFragment>& calls);
  bool TakeBetween(char byte, std::string& content);
  bool TakeHead(char byte, std::string& content,
                std::vector<CallFragment>& calls);
  bool TakeArguments(char byte, std::vector<CallFragment>& calls);
  bool TakeEnding(char byte, std::string& content);

  void Enter(State state);
  void EndCall();
  // What was held back turned out to be content.
  void Release(std::string& content);

  const bool is_hermes_;
  const std::string_view start_marker_;
  const ToolNames* const tools_;
  State state_ = State::kBetween;
  std::string held_;
  size_t matched_ = 0;  // Bytes of a marker, with which `held_` ends.
  bool follows_call_ = false;
  CallHead head_;
  ObjectScanner arguments_;
  int num_calls_ = 0;
};

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TOOLS_CALL_PARSER_H_
