#include "gateway/http/conversation.h"

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "gateway/http/message.h"

namespace tenon::gateway::http {
namespace {

// How much is kept of requests that are sent before their turn.
constexpr size_t kMaxPipelinedBytes = size_t{64} << 10;

}  // namespace

Conversation::Conversation(ServerState& server) : server_(server) {
  AwaitRequest();
}

void Conversation::AwaitRequest() {
  phase_ = Phase::kReading;
  head_only_ = false;
  parser_.emplace(server_.limits);
  RestartDeadline();
}

void Conversation::OnInput(std::string_view bytes) {
  if (phase_ == Phase::kReading) {
    input_ += bytes;
    Parse();
  } else if (keep_alive_ && input_.size() < kMaxPipelinedBytes) {
    input_ += bytes;
  } else {
    // Reading goes on, because that is how a client is seen to leave.
    keep_alive_ = false;
  }
}

void Conversation::OnEndOfInput() {
  input_ended_ = true;
  if (phase_ != Phase::kDraining) Close();
}

void Conversation::Parse() {
  const bool had_headers = parser_->has_headers();
  if (const std::optional<Refusal> refusal = parser_->Consume(input_)) {
    return Refuse(*refusal);
  }
  if (parser_->is_done()) {
    Request request = parser_->TakeRequest();
    parser_.reset();
    SetArrivingBytes(0);
    phase_ = Phase::kHandling;
    deadline_ = Clock::time_point::max();
    keep_alive_ = request.keep_alive;
    chunked_ = request.accepts_chunks;
    head_only_ = request.method == "HEAD";
    return server_.handler.handle(std::move(request), shared_from_this());
  }
  if (!parser_->has_headers()) return;
  RestartDeadline();
  SetArrivingBytes(parser_->body_bytes());
  if (server_.arriving_bytes > server_.limits.max_arriving_bytes) {
    return Refuse({429, "too many large requests are arriving at once"});
  }
  if (!had_headers && parser_->expects_continue()) {
    output_ += "HTTP/1.1 100 Continue\r\n\r\n";
    ScheduleFlush();
  }
}

void Conversation::Refuse(const Refusal& refusal) {
  parser_.reset();
  SetArrivingBytes(0);
  keep_alive_ = false;
  Respond(server_.handler.refuse(refusal.status, refusal.message));
}

void Conversation::Respond(const Response& response) {
  if (abandoned()) return;
  AppendHead(response,
             absl::StrCat("Content-Length: ", response.body.size(), "\r\n",
                          ConnectionHeader()),
             output_);
  if (!head_only_) output_ += response.body;
  CompleteAnswer();
}

void Conversation::BeginStream() {
  if (abandoned()) return;
  phase_ = Phase::kStreaming;
  // The second header stops nginx from holding events back.
  AppendHead(
      {.content_type = "text/event-stream",
       .headers = {{"Cache-Control", "no-cache"}, {"X-Accel-Buffering", "no"}}},
      absl::StrCat(chunked_ ? "Transfer-Encoding: chunked\r\n" : "",
                   ConnectionHeader()),
      output_);
  ScheduleFlush();
}

void Conversation::Write(std::string_view events) {
  if (abandoned() || events.empty()) return;
  if (chunked_) {
    absl::StrAppend(&output_, absl::Hex(events.size()), "\r\n", events, "\r\n");
  } else {
    output_ += events;
  }
  ScheduleFlush();
}

void Conversation::EndStream() {
  if (abandoned()) return;
  if (chunked_) output_ += "0\r\n\r\n";
  CompleteAnswer();
}

void Conversation::OnAbandoned(std::function<void()> callback) {
  on_abandoned_ = std::move(callback);
}

void Conversation::CompleteAnswer() {
  phase_ = Phase::kDraining;
  on_abandoned_ = nullptr;
  RestartDeadline();
  ScheduleFlush();
}

void Conversation::Flush() {
  if (abandoned() || (output_.empty() && phase_ != Phase::kDraining)) {
    return;
  }
  const std::optional<size_t> taken =
      Send(std::string_view(output_).substr(sent_));
  if (!taken) return Close();
  sent_ += *taken;
  const size_t unsent = output_.size() - sent_;
  if (sent_ >= unsent) output_.erase(0, std::exchange(sent_, 0));
  if (phase_ == Phase::kStreaming) return LimitBacklog(unsent);
  if (phase_ != Phase::kDraining) return;
  if (*taken > 0) RestartDeadline();
  if (unsent > 0) return;

  output_.shrink_to_fit();
  if (input_ended_) {
    Close();
  } else if (keep_alive_) {
    AwaitRequest();
    Parse();
  } else {
    phase_ = Phase::kLingering;
    EndOutput();
  }
}

void Conversation::LimitBacklog(size_t unsent) {
  const Limits& limits = server_.limits;
  if (unsent > limits.max_buffered_bytes) {
    Close();
  } else if (unsent <= limits.max_unread_bytes) {
    deadline_ = Clock::time_point::max();
  } else if (deadline_ == Clock::time_point::max()) {
    deadline_ = Clock::now() + absl::ToChronoNanoseconds(limits.catch_up_time);
  }
}

void Conversation::EnforceDeadline(Clock::time_point now) {
  if (now < deadline_) return;
  if (phase_ == Phase::kReading && parser_->has_started()) {
    Refuse({408,
            absl::StrCat("the request did not arrive within ",
                         absl::FormatDuration(server_.limits.client_timeout))});
  } else {
    Close();
  }
}

void Conversation::Close() {
  if (abandoned()) return;
  phase_ = Phase::kClosed;
  keep_alive_ = false;
  SetArrivingBytes(0);
  CloseSocket();
  if (on_abandoned_) std::exchange(on_abandoned_, nullptr)();
}

void Conversation::RestartDeadline() {
  deadline_ =
      Clock::now() + absl::ToChronoNanoseconds(server_.limits.client_timeout);
}

void Conversation::SetArrivingBytes(size_t bytes) {
  server_.arriving_bytes += bytes;
  server_.arriving_bytes -= std::exchange(arriving_bytes_, bytes);
}

std::string_view Conversation::ConnectionHeader() const {
  return keep_alive_ ? "" : "Connection: close\r\n";
}

}  // namespace tenon::gateway::http
