#ifndef TENON_GATEWAY_HTTP_CONVERSATION_H_
#define TENON_GATEWAY_HTTP_CONVERSATION_H_

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "gateway/http/exchange.h"
#include "gateway/http/limits.h"
#include "gateway/http/request_parser.h"

namespace tenon::gateway::http {

// What all the conversations of a server share.
struct ServerState {
  Limits limits;
  Handler handler;
  size_t arriving_bytes = 0;
};

// The HTTP side of one connection: its requests and answers in turn, and its
// limits. A subclass supplies the socket, and is held by a shared_ptr.
class Conversation : public Exchange,
                     public std::enable_shared_from_this<Conversation> {
 public:
  using Clock = std::chrono::steady_clock;

  // `server` must outlive every call.
  explicit Conversation(ServerState& server);

  void Respond(const Response& response) override;
  void BeginStream() override;
  void Write(std::string_view events) override;
  void EndStream() override;
  bool abandoned() const override { return phase_ == Phase::kClosed; }
  void OnAbandoned(std::function<void()> callback) override;

  // Sends what the socket takes, and moves on if that completes an answer.
  void Flush();
  void EnforceDeadline(Clock::time_point now);
  void Close();

 protected:
  void OnInput(std::string_view bytes);
  void OnEndOfInput();

 private:
  enum class Phase {
    kReading,
    kHandling,
    kStreaming,
    // The answer is complete, but not all sent.
    kDraining,
    // Input is discarded until the client closes. Closing first would reset the
    // connection, and could lose the answer.
    kLingering,
    kClosed,
  };

  // Asks for a call of Flush() soon, but not at once.
  virtual void ScheduleFlush() = 0;
  // Never blocks. Returns how many bytes were taken, or nothing after an error.
  // If some are left, Flush() is called when there is room.
  virtual std::optional<size_t> Send(std::string_view bytes) = 0;
  virtual void EndOutput() = 0;
  virtual void CloseSocket() = 0;

  void AwaitRequest();
  void Parse();
  void Refuse(const Refusal& refusal);
  void CompleteAnswer();
  void LimitBacklog(size_t unsent);
  void RestartDeadline();
  void SetArrivingBytes(size_t bytes);
  std::string_view ConnectionHeader() const;

  ServerState& server_;
  std::atomic<Phase> phase_ = Phase::kReading;
  Clock::time_point deadline_;

  std::string input_;
  std::optional<RequestParser> parser_;
  size_t arriving_bytes_ = 0;
  bool input_ended_ = false;

  // Of the request being answered.
  bool keep_alive_ = false;
  bool chunked_ = false;
  bool head_only_ = false;
  std::function<void()> on_abandoned_;

  std::string output_;
  size_t sent_ = 0;
};

}  // namespace tenon::gateway::http

#endif  // TENON_GATEWAY_HTTP_CONVERSATION_H_
