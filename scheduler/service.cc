#include "scheduler/service.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <thread>
#include <utility>

#include "grpcpp/grpcpp.h"
#include "scheduler/engine.h"
#include "scheduler/scheduler.grpc.pb.h"

namespace tenon::scheduler {
namespace {

class SchedulerService : public v1::Scheduler::Service {
 public:
  explicit SchedulerService(std::unique_ptr<Engine> engine)
      : engine_(std::move(engine)) {}

  grpc::Status Generate(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<v1::GenerateResponse, v1::GenerateRequest>*
          stream) override {
    Engine::Responses responses;
    const absl::StatusOr<uint64_t> client = engine_->Attach(responses);
    if (!client.ok()) return ToGrpc(client.status());
    {
      // A client that has no more to send may still be listening, so the call
      // lasts until a write fails or the engine closes the outbox.
      const std::jthread reader([&] {
        for (v1::GenerateRequest message; stream->Read(&message);)
          engine_->Handle(*client, message);
        if (context->IsCancelled()) responses.Close();
      });
      while (std::optional<v1::GenerateResponse> response = responses.Take()) {
        *response->mutable_stats() = engine_->Stats();
        if (!stream->Write(*response)) break;
      }
      // Nothing else ends the other thread's Read.
      context->TryCancel();
    }
    engine_->Detach(*client);
    return grpc::Status::CANCELLED;
  }

 private:
  std::unique_ptr<Engine> engine_;
};

}  // namespace

RpcService MakeService(const ir::StepLimits& limits,
                       const SchedulerOptions& options,
                       std::unique_ptr<kernels::StepStream> steps,
                       std::function<void(absl::Status)> on_failure) {
  return std::make_shared<SchedulerService>(std::make_unique<Engine>(
      limits, options, std::move(steps), std::move(on_failure)));
}

}  // namespace tenon::scheduler
