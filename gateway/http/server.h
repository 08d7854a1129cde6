#ifndef TENON_GATEWAY_HTTP_SERVER_H_
#define TENON_GATEWAY_HTTP_SERVER_H_

#include <functional>
#include <memory>
#include <string>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "gateway/http/exchange.h"
#include "gateway/http/limits.h"

namespace tenon::gateway::http {

// An HTTP/1.1 server with one network thread. It must outlive its exchanges.
class Server {
 public:
  // Binds and listens; port 0 picks a free one. Raises the process's limit on
  // open files as far as it may, since each stream takes one.
  static absl::StatusOr<std::unique_ptr<Server>> Listen(const std::string& host,
                                                        int port,
                                                        const Limits& limits);
  ~Server();

  int port() const;

  // Starts the network thread, on which `on_tick` runs a few times a second.
  void Start(Handler handler, std::function<void()> on_tick);

  // Waits for the network thread to end. Nothing is called back afterwards.
  void Stop();

  // Runs `task` on the network thread, in the order of posting. Thread-safe.
  void Post(absl::AnyInvocable<void()> task);

 private:
  class Impl;

  explicit Server(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace tenon::gateway::http

#endif  // TENON_GATEWAY_HTTP_SERVER_H_
