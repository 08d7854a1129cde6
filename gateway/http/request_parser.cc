#include "gateway/http/request_parser.h"

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "boost/beast/http/parser.hpp"
#include "boost/beast/http/string_body.hpp"

namespace tenon::gateway::http {

namespace beast = boost::beast::http;

struct RequestParser::State {
  beast::request_parser<beast::string_body> parser;
};

RequestParser::RequestParser(const Limits& limits)
    : limits_(limits), state_(std::make_unique<State>()) {
  state_->parser.header_limit(limits.max_header_bytes);
  state_->parser.body_limit(limits.max_body_bytes);
}

RequestParser::~RequestParser() = default;

std::optional<Refusal> RequestParser::Consume(std::string& input) {
  boost::system::error_code error;
  size_t used = 0;
  while (!error && used < input.size() && !is_done()) {
    used += state_->parser.put(boost::asio::buffer(input) + used, error);
  }
  input.erase(0, used);
  if (!error || error == beast::error::need_more) return std::nullopt;
  if (error == beast::error::header_limit) {
    return Refusal{431, absl::StrCat("the headers are longer than ",
                                     limits_.max_header_bytes, " bytes")};
  }
  if (error == beast::error::body_limit) {
    return Refusal{413, absl::StrCat("the body is longer than ",
                                     limits_.max_body_bytes, " bytes")};
  }
  return Refusal{400, absl::StrCat("malformed HTTP: ", error.message())};
}

bool RequestParser::has_started() const { return state_->parser.got_some(); }

bool RequestParser::has_headers() const {
  return state_->parser.is_header_done();
}

bool RequestParser::is_done() const { return state_->parser.is_done(); }

bool RequestParser::expects_continue() const {
  const auto& message = state_->parser.get();
  return message.version() >= 11 &&
         absl::EqualsIgnoreCase(message[beast::field::expect], "100-continue");
}

size_t RequestParser::body_bytes() const {
  return state_->parser.get().body().size();
}

Request RequestParser::TakeRequest() {
  auto& message = state_->parser.get();
  const std::string_view target = message.target();
  Request request = {
      .method = std::string(message.method_string()),
      .path = std::string(target.substr(0, target.find('?'))),
      .body = std::move(message.body()),
      .keep_alive = message.version() >= 11 && message.keep_alive(),
      .accepts_chunks = message.version() >= 11};
  for (const auto& field : message) {
    request.headers.emplace_back(field.name_string(), field.value());
  }
  return request;
}

}  // namespace tenon::gateway::http
