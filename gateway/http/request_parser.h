#ifndef TENON_GATEWAY_HTTP_REQUEST_PARSER_H_
#define TENON_GATEWAY_HTTP_REQUEST_PARSER_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gateway/http/limits.h"
#include "gateway/http/message.h"

namespace tenon::gateway::http {

// Parses one request from bytes that arrive in pieces.
class RequestParser {
 public:
  // Keeps only the headers in `header_names`. The arguments must outlive the
  // parser.
  RequestParser(const Limits& limits,
                const std::vector<std::string>& header_names);
  ~RequestParser();

  // Each removes from the front of `input` what it can use, and never reads
  // past the end of its part. After a refusal the parser is of no further use.
  std::optional<Refusal> ConsumeHeaders(std::string& input);
  std::optional<Refusal> ConsumeBody(std::string& input);

  bool has_started() const;
  bool has_headers() const;
  bool is_done() const;
  // Whether the client waits for "100 Continue" before it sends the body.
  bool expects_continue() const;

  // The memory that the body has taken, with room for what is to come.
  size_t claimed_bytes() const;

  // As much of it as has arrived.
  Request& request();

 private:
  class State;

  std::optional<Refusal> ConsumeUntil(bool (RequestParser::*done)() const,
                                      std::string& input);

  const Limits& limits_;
  std::unique_ptr<State> state_;
};

}  // namespace tenon::gateway::http

#endif  // TENON_GATEWAY_HTTP_REQUEST_PARSER_H_
