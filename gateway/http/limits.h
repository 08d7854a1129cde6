#ifndef TENON_GATEWAY_HTTP_LIMITS_H_
#define TENON_GATEWAY_HTTP_LIMITS_H_

#include <cstddef>

#include "absl/time/time.h"

namespace tenon::gateway::http {

struct Limits {
  // That have a request open. Idle ones make way when there are more.
  size_t max_connections = 16384;
  size_t max_body_bytes = size_t{64} << 20;
  size_t max_header_bytes = size_t{16} << 10;
  // Over all the bodies that are still arriving.
  size_t max_arriving_bytes = size_t{1} << 30;
  // For a TLS handshake and a request's headers. It also bounds any pause in
  // sending a body, or in reading a finished response.
  absl::Duration client_timeout = absl::Seconds(30);
  // For sending a whole body.
  absl::Duration body_timeout = absl::Minutes(5);
  // A stream is dropped when its client stays this far behind for
  // `catch_up_time`. One step can write more, however fast the client is.
  size_t max_unread_bytes = size_t{4} << 20;
  absl::Duration catch_up_time = absl::Seconds(10);
  // Beyond this it is dropped at once. There is room for the largest request to
  // have its prompts echoed as token ids.
  size_t max_buffered_bytes = size_t{128} << 20;
  // Over all connections. Past it, those that are furthest behind are dropped.
  size_t max_unsent_bytes = size_t{1} << 30;
};

}  // namespace tenon::gateway::http

#endif  // TENON_GATEWAY_HTTP_LIMITS_H_
