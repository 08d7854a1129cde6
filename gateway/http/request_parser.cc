#include "gateway/http/request_parser.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "boost/beast/http/basic_parser.hpp"

namespace tenon::gateway::http {

namespace beast = boost::beast::http;

// Writes what Beast parses straight into a Request.
class RequestParser::State final : public beast::basic_parser<true> {
 public:
  explicit State(const std::vector<std::string>& header_names)
      : header_names_(header_names) {}

  Request request;
  bool expects_continue = false;
  size_t reserved_bytes = 0;

 private:
  using Text = boost::beast::string_view;
  using Error = boost::system::error_code;

  void on_request_impl(beast::verb /*verb*/, Text method, Text target,
                       int version, Error& /*error*/) override {
    request.method = method;
    request.path = target.substr(0, target.find('?'));
    request.accepts_chunks = version >= 11;
  }

  void on_field_impl(beast::field field, Text name, Text value,
                     Error& /*error*/) override {
    if (field == beast::field::expect) {
      expects_continue = request.accepts_chunks &&
                         absl::EqualsIgnoreCase(value, "100-continue");
    }
    for (const std::string& wanted : header_names_) {
      if (absl::EqualsIgnoreCase(name, wanted)) {
        request.headers.emplace_back(wanted, value);
      }
    }
  }

  void on_body_init_impl(const boost::optional<uint64_t>& length,
                         Error& /*error*/) override {
    stated_length_ = length.value_or(0);
  }

  size_t on_body_impl(Text bytes, Error& error) override {
    // A stated length is believed once a good part has come, so that headers
    // alone claim no memory.
    if (request.body.size() + bytes.size() >= stated_length_ / 8) {
      reserved_bytes = stated_length_;
    }
    try {
      request.body.reserve(reserved_bytes);
      request.body += bytes;
    } catch (const std::bad_alloc&) {
      error = beast::error::bad_alloc;
    }
    return bytes.size();
  }

  size_t on_chunk_body_impl(uint64_t /*remaining*/, Text bytes,
                            Error& error) override {
    return on_body_impl(bytes, error);
  }

  void on_finish_impl(Error& /*error*/) override {
    request.keep_alive = request.accepts_chunks && keep_alive();
  }

  void on_response_impl(int, Text, int, Error&) override {}
  void on_header_impl(Error&) override {}
  void on_chunk_header_impl(uint64_t, Text, Error&) override {}
  void on_trailer_field_impl(beast::field, Text, Text, Error&) override {}

  const std::vector<std::string>& header_names_;
  size_t stated_length_ = 0;
};

RequestParser::RequestParser(const Limits& limits,
                             const std::vector<std::string>& header_names)
    : limits_(limits), state_(std::make_unique<State>(header_names)) {
  state_->header_limit(limits.max_header_bytes);
  state_->body_limit(limits.max_body_bytes);
}

RequestParser::~RequestParser() = default;

std::optional<Refusal> RequestParser::ConsumeHeaders(std::string& input) {
  return ConsumeUntil(&RequestParser::has_headers, input);
}

std::optional<Refusal> RequestParser::ConsumeBody(std::string& input) {
  return ConsumeUntil(&RequestParser::is_done, input);
}

std::optional<Refusal> RequestParser::ConsumeUntil(bool (RequestParser::*done)()
                                                       const,
                                                   std::string& input) {
  boost::system::error_code error;
  size_t used = 0;
  while (!error && used < input.size() && !(this->*done)()) {
    used += state_->put(
        boost::asio::const_buffer(input.data(), input.size()) + used, error);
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
  if (error == beast::error::bad_alloc) {
    return Refusal{429, "the server has no memory left for the body"};
  }
  return Refusal{400, absl::StrCat("malformed HTTP: ", error.message())};
}

bool RequestParser::has_started() const { return state_->got_some(); }

bool RequestParser::has_headers() const { return state_->is_header_done(); }

bool RequestParser::is_done() const { return state_->is_done(); }

bool RequestParser::expects_continue() const {
  return state_->expects_continue;
}

size_t RequestParser::claimed_bytes() const {
  return std::max(state_->request.body.size(), state_->reserved_bytes);
}

Request& RequestParser::request() { return state_->request; }

}  // namespace tenon::gateway::http
