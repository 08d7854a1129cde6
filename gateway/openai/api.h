#ifndef TENON_GATEWAY_OPENAI_API_H_
#define TENON_GATEWAY_OPENAI_API_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "gateway/generation/byte_budget.h"
#include "gateway/generation/dispatcher.h"
#include "gateway/generation/request_limits.h"
#include "gateway/generation/task_queue.h"
#include "gateway/generation/text_config.h"
#include "gateway/http/exchange.h"
#include "gateway/http/message.h"
#include "gateway/monitoring/metrics.h"

namespace tenon::gateway::openai {

// The routes under /v1. It is called on the network thread, and parses and
// tokenizes on threads of its own.
class Api {
 public:
  // `post` runs a task on the network thread, where `dispatcher` lives. The
  // references must outlive this object.
  Api(std::string model_name, const TextConfig& text_config,
      const RequestLimits& limits, Dispatcher& dispatcher, Metrics& metrics,
      std::function<void(Task)> post);

  // POST /v1/completions
  void Complete(std::string body, std::shared_ptr<http::Exchange> exchange);

  // GET /v1/models
  http::Response ListModels() const;

 private:
  struct Prepared {
    Generation generation;
    std::unique_ptr<GenerationSink> sink;
  };

  absl::StatusOr<Prepared> Prepare(
      const std::string& body, const scheduler::v1::Limits& model,
      const std::shared_ptr<http::Exchange>& exchange);
  void Submit(absl::StatusOr<Prepared> prepared, http::Exchange& exchange,
              TimePoint arrival);
  void Refuse(const absl::Status& status, http::Exchange& exchange);

  const std::string model_name_;
  const int64_t created_;
  const TextConfig& text_config_;
  const RequestLimits limits_;
  Dispatcher& dispatcher_;
  Metrics& metrics_;
  const std::function<void(Task)> post_;
  size_t waiting_bytes_ = 0;
  ByteBudget scheduler_queue_;

  // Large bodies go one at a time, which bounds the memory spent on parsing,
  // and apart, so that they never delay the others.
  TaskQueue small_bodies_;
  TaskQueue large_bodies_;
};

}  // namespace tenon::gateway::openai

#endif  // TENON_GATEWAY_OPENAI_API_H_
