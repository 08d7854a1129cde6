#include "gateway/openai/api.h"

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "common/status.h"
#include "gateway/openai/completion_request.h"
#include "gateway/openai/completion_sink.h"
#include "gateway/openai/errors.h"
#include "gateway/text/json_writer.h"

namespace tenon::gateway::openai {
namespace {

absl::StatusOr<Prepared> Complete(std::string_view model_name,
                                  const TextConfig& config, const Call& call) {
  TENON_ASSIGN_OR_RETURN(
      const CompletionRequest request,
      ParseCompletionRequest(call.body, model_name, call.limits));
  TENON_ASSIGN_OR_RETURN(Generation generation,
                         PrepareGeneration(request.spec, config, call.model,
                                           call.limits, call.queue));
  std::unique_ptr<GenerationSink> sink =
      MakeCompletionSink(request, generation, model_name,
                         call.limits.max_response_bytes, call.exchange);
  return Submission{std::move(generation), std::move(sink)};
}

http::Response ListModels(std::string_view model_name, int64_t created,
                          const Intake& intake) {
  if (!intake.model().ok()) return ErrorResponse(intake.model().status());
  http::Response response{.body = R"({"object":"list","data":[{"id":)"};
  AppendJsonString(model_name, response.body);
  absl::StrAppend(&response.body, R"(,"object":"model","created":)", created,
                  R"(,"owned_by":"tenon","max_model_len":)",
                  intake.model()->max_sequence_length(), "}]}");
  return response;
}

}  // namespace

std::vector<Route> MakeRoutes(const std::string& model_name,
                              const TextConfig& config, Intake& intake) {
  const auto post = [&](std::string path, auto* prepare) {
    return intake.PostRoute(
        std::move(path),
        std::bind_front(prepare, model_name, std::cref(config)), ErrorResponse);
  };
  return {
      post("/v1/completions", Complete),
      GetRoute("/v1/models", std::bind_front(ListModels, model_name,
                                             absl::ToUnixSeconds(absl::Now()),
                                             std::cref(intake))),
  };
}

}  // namespace tenon::gateway::openai
