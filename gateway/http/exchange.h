#ifndef TENON_GATEWAY_HTTP_EXCHANGE_H_
#define TENON_GATEWAY_HTTP_EXCHANGE_H_

#include <functional>
#include <memory>
#include <string_view>

#include "gateway/http/message.h"

namespace tenon::gateway::http {

// The way to answer one request: with Respond(), or with BeginStream(), any
// number of Write() and EndStream(). It must not be used after that. Calls
// belong on the network thread; they never block and never call back.
class Exchange {
 public:
  virtual ~Exchange() = default;

  virtual void Respond(const Response& response) = 0;

  // Starts a 200 response of server-sent events.
  virtual void BeginStream() = 0;
  virtual void Write(std::string_view events) = 0;
  virtual void EndStream() = 0;

  // Whether the client has left or been dropped, which makes the calls above do
  // nothing. Thread-safe.
  virtual bool abandoned() const = 0;

  // `callback` runs if that happens before the answer is complete.
  virtual void OnAbandoned(std::function<void()> callback) = 0;
};

// What a server serves. Both run on the network thread and must not block.
struct Handler {
  std::function<void(Request, std::shared_ptr<Exchange>)> handle;
  // Words the answer to what is malformed or passes a limit.
  std::function<Response(int status, std::string_view message)> refuse;
};

}  // namespace tenon::gateway::http

#endif  // TENON_GATEWAY_HTTP_EXCHANGE_H_
