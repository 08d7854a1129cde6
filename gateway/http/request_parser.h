#ifndef TENON_GATEWAY_HTTP_REQUEST_PARSER_H_
#define TENON_GATEWAY_HTTP_REQUEST_PARSER_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "gateway/http/limits.h"
#include "gateway/http/message.h"

namespace tenon::gateway::http {

// Why bytes cannot be taken as a request.
struct Refusal {
  int status;
  std::string message;
};

// Parses one request from bytes that arrive in pieces.
class RequestParser {
 public:
  // `limits` must outlive the parser.
  explicit RequestParser(const Limits& limits);
  ~RequestParser();

  // Removes from the front of `input` what it can use, and never reads past the
  // end of the request. After a refusal the parser is of no further use.
  std::optional<Refusal> Consume(std::string& input);

  bool has_started() const;
  bool has_headers() const;
  bool is_done() const;
  // Whether the client waits for "100 Continue" before it sends the body.
  bool expects_continue() const;
  size_t body_bytes() const;

  // Requires is_done().
  Request TakeRequest();

 private:
  struct State;

  const Limits& limits_;
  std::unique_ptr<State> state_;
};

}  // namespace tenon::gateway::http

#endif  // TENON_GATEWAY_HTTP_REQUEST_PARSER_H_
