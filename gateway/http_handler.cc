#include "gateway/http_handler.h"

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "gateway/http/message.h"
#include "gateway/kserve/http_api.h"
#include "gateway/openai/errors.h"

namespace tenon::gateway {
namespace {

constexpr std::string_view kKeyHeader = "Authorization";

http::Response Refuse(Metrics& metrics, std::string_view path,
                      const http::Refusal& refusal) {
  metrics.RecordRefusal(refusal.status);
  return path.starts_with("/v2")
             ? kserve::HttpApi::Refuse(refusal)
             : openai::ErrorResponse(refusal.status, refusal.message);
}

// Only OpenAI's routes stream.
std::string EndStream(const http::Refusal& refusal) {
  return absl::StrCat(
      "data: ", openai::ErrorResponse(refusal.status, refusal.message).body,
      "\n\ndata: [DONE]\n\n");
}

std::optional<http::Refusal> RequireKey(const ApiKey& key,
                                        const http::Request& request) {
  const absl::Status status =
      key.Check(request.Header(kKeyHeader).value_or(""));
  if (status.ok()) return std::nullopt;
  return http::Refusal{401, std::string(status.message())};
}

}  // namespace

http::Handler MakeHttpHandler(const Router& router, Metrics& metrics,
                              const std::optional<ApiKey>& key) {
  http::Handler handler = {
      .handle = std::bind_front(&Router::Handle, &router),
      .refuse = std::bind_front(Refuse, std::ref(metrics)),
      .end_stream = EndStream,
      .probe_paths = {"/health", "/live", "/v2/health/live",
                      "/v2/health/ready"},
      .headers = kserve::HttpApi::Headers()};
  if (key) {
    handler.screen = std::bind_front(RequireKey, *key);
    handler.headers.emplace_back(kKeyHeader);
  }
  return handler;
}

}  // namespace tenon::gateway
