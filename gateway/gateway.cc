#include "gateway/gateway.h"

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/log/log.h"
#include "common/status.h"
#include "gateway/embedding/api.h"
#include "gateway/generation/dispatcher.h"
#include "gateway/generation/text_config.h"
#include "gateway/http/server.h"
#include "gateway/monitoring/metrics.h"
#include "gateway/monitoring/monitor.h"
#include "gateway/openai/api.h"
#include "gateway/openai/errors.h"
#include "gateway/routing/intake.h"
#include "gateway/routing/router.h"
#include "gateway/text/utf8.h"

namespace tenon::gateway {

class Gateway::Impl {
 public:
  Impl(const GatewayOptions& options, TextConfig text_config,
       embedding::EncoderConfig encoder_config,
       std::unique_ptr<http::Server> server, scheduler::Connector connector)
      : text_config_(std::move(text_config)),
        encoder_{options.served_model_name,
                 text_config_.tokenizer ? &*text_config_.tokenizer : nullptr,
                 std::move(encoder_config)},
        server_(std::move(server)),
        metrics_(options.served_model_name, options.vllm_metric_names),
        monitor_(metrics_, options.max_stall, options.max_silence),
        dispatcher_(std::move(connector), PostToNetworkThread(), monitor_),
        intake_(options.request_limits, dispatcher_, metrics_,
                PostToNetworkThread()) {
    const std::string& name = options.served_model_name;
    router_.Add({GetRoute("/health", [this] { return ReportHealth(); }),
                 GetRoute("/metrics", [this] { return ReportMetrics(); })});
    router_.Add(openai::MakeRoutes(name, text_config_, intake_));
    router_.Add(
        embedding::MakeRoutes(encoder_, options.request_limits, intake_));
    server_->Start({.handle = std::bind_front(&Router::Handle, &router_),
                    .refuse =
                        [](int status, std::string_view message) {
                          return openai::ErrorResponse(status, message);
                        }},
                   [this] { Tick(); });
  }

  ~Impl() { server_->Stop(); }

  int port() const { return server_->port(); }
  const Monitor& monitor() const { return monitor_; }

 private:
  std::function<void(Task)> PostToNetworkThread() {
    return std::bind_front(&http::Server::Post, server_.get());
  }

  void Tick() {
    dispatcher_.Connect();
    if (const auto line = monitor_.TakeStatusLine(TimePoint::clock::now())) {
      LOG(INFO) << *line;
    }
  }

  http::Response ReportHealth() const {
    absl::Status health = dispatcher_.limits().status();
    health.Update(monitor_.CheckProgress(TimePoint::clock::now()));
    return health.ok() ? http::Response{.body = R"({"status":"ok"})"}
                       : openai::ErrorResponse(health);
  }

  http::Response ReportMetrics() const {
    return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
            .body = metrics_.Render()};
  }

  const TextConfig text_config_;
  const embedding::Encoder encoder_;
  // Outlives the members below, which hold its exchanges and post to it.
  const std::unique_ptr<http::Server> server_;
  Metrics metrics_;
  Monitor monitor_;
  Dispatcher dispatcher_;
  Router router_;
  // Last, so that its threads stop before what the routes hold is destroyed.
  Intake intake_;
};

absl::StatusOr<std::unique_ptr<Gateway>> Gateway::Start(
    GatewayOptions options, scheduler::Connector connector) {
  options.served_model_name = ToValidUtf8(options.served_model_name);
  TENON_ASSIGN_OR_RETURN(
      std::unique_ptr<http::Server> server,
      http::Server::Listen(options.host, options.port, options.http_limits));
  TENON_ASSIGN_OR_RETURN(
      TextConfig text_config,
      LoadTextConfig(options.checkpoint_folder, options.chat_template_file));
  if (const absl::Status& chat = text_config.chat_template.status();
      !chat.ok() && !absl::IsNotFound(chat)) {
    LOG(WARNING) << "Chat requests will be refused: " << chat.message();
  }
  TENON_ASSIGN_OR_RETURN(auto encoder_config, embedding::LoadEncoderConfig(
                                                  options.checkpoint_folder));
  return std::unique_ptr<Gateway>(new Gateway(std::make_unique<Impl>(
      options, std::move(text_config), std::move(encoder_config),
      std::move(server), std::move(connector))));
}

Gateway::Gateway(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Gateway::~Gateway() = default;

int Gateway::port() const { return impl_->port(); }

absl::Status Gateway::WaitUntilReady() {
  return impl_->monitor().AwaitFirstConnection();
}

}  // namespace tenon::gateway
