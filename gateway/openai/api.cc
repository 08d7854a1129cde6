#include "gateway/openai/api.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <utility>

#include "absl/time/clock.h"
#include "common/status.h"
#include "gateway/openai/completion_request.h"
#include "gateway/openai/completion_sink.h"
#include "gateway/openai/errors.h"
#include "gateway/text/json_writer.h"

namespace tenon::gateway::openai {
namespace {

constexpr size_t kLargeBodyBytes = size_t{256} << 10;

absl::Status ClientLeft() { return absl::CancelledError("the client left"); }

}  // namespace

Api::Api(std::string model_name, const TextConfig& text_config,
         const RequestLimits& limits, Dispatcher& dispatcher, Metrics& metrics,
         std::function<void(Task)> post)
    : model_name_(std::move(model_name)),
      created_(absl::ToUnixSeconds(absl::Now())),
      text_config_(text_config),
      limits_(limits),
      dispatcher_(dispatcher),
      metrics_(metrics),
      post_(std::move(post)),
      scheduler_queue_(limits.max_queued_bytes),
      small_bodies_(
          std::clamp(std::thread::hardware_concurrency() / 4, 1u, 4u)),
      large_bodies_(1) {}

void Api::Complete(std::string body, std::shared_ptr<http::Exchange> exchange) {
  const TimePoint arrival = TimePoint::clock::now();
  if (!dispatcher_.limits().ok()) {
    return Refuse(dispatcher_.limits().status(), *exchange);
  }
  const size_t bytes = body.size();
  if (waiting_bytes_ + bytes > limits_.max_waiting_bytes) {
    return Refuse(absl::ResourceExhaustedError(
                      "too many requests are waiting to be tokenized"),
                  *exchange);
  }
  waiting_bytes_ += bytes;
  TaskQueue& workers = bytes < kLargeBodyBytes ? small_bodies_ : large_bodies_;
  workers.Post([this, arrival, bytes, body = std::move(body),
                model = *dispatcher_.limits(),
                exchange = std::move(exchange)]() mutable {
    absl::StatusOr<Prepared> prepared = Prepare(body, model, exchange);
    post_([this, arrival, bytes, prepared = std::move(prepared),
           exchange = std::move(exchange)]() mutable {
      waiting_bytes_ -= bytes;
      Submit(std::move(prepared), *exchange, arrival);
    });
  });
}

absl::StatusOr<Api::Prepared> Api::Prepare(
    const std::string& body, const scheduler::v1::Limits& model,
    const std::shared_ptr<http::Exchange>& exchange) {
  if (exchange->abandoned()) return ClientLeft();
  TENON_ASSIGN_OR_RETURN(const CompletionRequest request,
                         ParseCompletionRequest(body, model_name_, limits_));
  Prepared prepared;
  TENON_ASSIGN_OR_RETURN(prepared.generation,
                         PrepareGeneration(request.spec, text_config_, model,
                                           limits_, scheduler_queue_));
  prepared.sink =
      MakeCompletionSink(request, prepared.generation, model_name_,
                         limits_.max_response_bytes, exchange, metrics_);
  return prepared;
}

void Api::Submit(absl::StatusOr<Prepared> prepared, http::Exchange& exchange,
                 TimePoint arrival) {
  if (exchange.abandoned()) return Refuse(ClientLeft(), exchange);
  if (!prepared.ok()) return Refuse(prepared.status(), exchange);
  if (const auto ticket =
          dispatcher_.Submit(std::move(prepared->generation),
                             std::move(prepared->sink), arrival)) {
    exchange.OnAbandoned([this, ticket] { dispatcher_.Cancel(*ticket); });
  }
}

void Api::Refuse(const absl::Status& status, http::Exchange& exchange) {
  metrics_.RecordRequest(status.code());
  exchange.Respond(ErrorResponse(status));
}

http::Response Api::ListModels() const {
  if (!dispatcher_.limits().ok()) {
    return ErrorResponse(dispatcher_.limits().status());
  }
  http::Response response{.body = R"({"object":"list","data":[{"id":)"};
  AppendJsonString(model_name_, response.body);
  absl::StrAppend(&response.body, R"(,"object":"model","created":)", created_,
                  R"(,"owned_by":"tenon","max_model_len":)",
                  dispatcher_.limits()->max_sequence_length(), "}]}");
  return response;
}

}  // namespace tenon::gateway::openai
