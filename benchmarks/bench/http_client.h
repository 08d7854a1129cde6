#ifndef TENON_BENCHMARKS_BENCH_HTTP_CLIENT_H_
#define TENON_BENCHMARKS_BENCH_HTTP_CLIENT_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace tenon::bench {

struct HttpRequest {
  std::string url;
  // JSON to post. Without it, the request is a GET.
  std::string body;
  // For the whole exchange, from Begin().
  absl::Duration timeout;
};

// One request and its response. Called on the client's thread; must not block.
class Exchange {
 public:
  virtual ~Exchange() = default;

  // Called when the request's turn has come.
  virtual HttpRequest Begin() = 0;
  // The next piece of the response's body. An error ends the exchange.
  virtual absl::Status OnData(int http_status, std::string_view data) = 0;
  // Called once, last. `outcome` is OK if a whole response arrived, the error
  // of OnData(), Cancelled (perhaps without a Begin()), DeadlineExceeded,
  // Unavailable if no connection could be made, or else Aborted.
  virtual void OnEnd(const absl::Status& outcome, int http_status) = 0;
};

// Runs thousands of HTTP/1.1 exchanges on one thread of its own, over
// connections that it keeps alive. It uses no proxy. Thread-safe.
class HttpClient {
 public:
  // Exchanges beyond `max_in_flight` wait their turn. `api_key`, unless empty,
  // is sent as a bearer token. Raises the process's limit on open files.
  static absl::StatusOr<std::unique_ptr<HttpClient>> Create(
      int64_t max_in_flight, std::string_view api_key);

  // Cancels what is left.
  virtual ~HttpClient() = default;

  // Neither blocks.
  virtual void Submit(std::unique_ptr<Exchange> exchange) = 0;
  // Ends every exchange, from now on also those submitted later.
  virtual void Shutdown() = 0;
};

}  // namespace tenon::bench

#endif  // TENON_BENCHMARKS_BENCH_HTTP_CLIENT_H_
