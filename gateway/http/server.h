#ifndef TENON_GATEWAY_HTTP_SERVER_H_
#define TENON_GATEWAY_HTTP_SERVER_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gateway/http/exchange.h"
#include "gateway/http/limits.h"
#include "gateway/http/tls.h"

namespace tenon::gateway::http {

// An HTTP/1.1 server with one network thread. It must outlive its exchanges.
class Server {
 public:
  // Binds and listens; port 0 picks a free one. With `tls` it serves HTTPS
  // only. Raises the process's limit on open files as far as it may, and takes
  // no more connections than fit under it.
  static absl::StatusOr<std::unique_ptr<Server>> Listen(
      const std::string& host, int port, const Limits& limits,
      std::optional<TlsContext> tls = std::nullopt);
  ~Server();

  int port() const;
  // With no more connections than there are files for.
  const Limits& limits() const;
  // Whether only this machine can connect.
  bool is_loopback() const;

  // Starts the network thread, on which `on_tick` runs a few times a second.
  void Start(Handler handler, std::function<void()> on_tick);

  // Begins to shed clients without losing a request. All requests are still
  // served, but each answer ends its connection. A client that starts a POST
  // after `delay` has not heeded the probes, so the port is then closed, which
  // sends a proxy elsewhere. What is open `timeout` later ends with a 503.
  void BeginDrain(absl::Duration delay, absl::Duration timeout);
  // Blocks until the delay has passed and no request is open or likely to come.
  void FinishDrain();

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
