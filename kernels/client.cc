#include "kernels/client.h"

#include <chrono>
#include <deque>
#include <memory>
#include <thread>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "common/status.h"
#include "grpcpp/grpcpp.h"
#include "kernels/kernels.grpc.pb.h"

namespace tenon::kernels {
namespace {

// A blocking write would not do: in process it returns only when the service
// reads, which a CPU's does between steps.
class GrpcStepStream : public StepStream {
 public:
  explicit GrpcStepStream(const RpcChannel& channel)
      : stub_(channel),
        stream_(stub_.RunSteps(&context_)),
        writer_([this] { WriteAll(); }) {}

  ~GrpcStepStream() override {
    Cancel();
    StopWriting();
  }

  void Send(v1::Step step) override {
    const absl::MutexLock lock(mutex_);
    unsent_.push_back(std::move(step));
  }

  absl::StatusOr<v1::StepResult> Receive() override {
    v1::StepResult result;
    if (stream_->Read(&result)) return result;
    StopWriting();
    const absl::Status status = FromGrpc(stream_->Finish());
    return status.ok() ? absl::UnavailableError("the call ended") : status;
  }

  void Cancel() override { context_.TryCancel(); }

 private:
  void WriteAll() {
    while (true) {
      v1::Step step;
      {
        const absl::MutexLock lock(
            mutex_, absl::Condition(this, &GrpcStepStream::HasNews));
        if (stopping_) return;
        step = std::move(unsent_.front());
        unsent_.pop_front();
      }
      stream_->Write(step);
    }
  }

  void StopWriting() {
    {
      const absl::MutexLock lock(mutex_);
      stopping_ = true;
    }
    if (writer_.joinable()) writer_.join();
  }

  bool HasNews() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return stopping_ || !unsent_.empty();
  }

  v1::Kernels::Stub stub_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::Step, v1::StepResult>> stream_;
  absl::Mutex mutex_;
  std::deque<v1::Step> unsent_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread writer_;
};

}  // namespace

absl::StatusOr<v1::DescribeDeviceResponse> RequestDescription(
    const RpcChannel& channel) {
  grpc::ClientContext context;
  context.set_wait_for_ready(true);
  context.set_deadline(std::chrono::system_clock::now() +
                       std::chrono::minutes(1));
  v1::DescribeDeviceResponse response;
  TENON_RETURN_IF_ERROR(
      WithContext(FromGrpc(v1::Kernels::Stub(channel).DescribeDevice(
                      &context, {}, &response)),
                  "cannot reach the kernel service"));
  return response;
}

absl::StatusOr<ir::DeviceDescription> RequestDevice(const RpcChannel& channel) {
  TENON_ASSIGN_OR_RETURN(v1::DescribeDeviceResponse response,
                         RequestDescription(channel));
  return std::move(*response.mutable_device());
}

absl::Status LoadProgram(const RpcChannel& channel,
                         const ir::Program& program) {
  grpc::ClientContext context;
  v1::LoadRequest request;
  *request.mutable_program() = program;
  v1::LoadResponse response;
  return FromGrpc(
      v1::Kernels::Stub(channel).Load(&context, request, &response));
}

std::unique_ptr<StepStream> OpenStepStream(const RpcChannel& channel) {
  return std::make_unique<GrpcStepStream>(channel);
}

absl::Status LoadExported(const RpcChannel& channel,
                          const ir::ExportedProgram& program) {
  grpc::ClientContext context;
  v1::LoadExportedRequest request;
  *request.mutable_program() = program;
  v1::LoadResponse response;
  return FromGrpc(
      v1::Kernels::Stub(channel).LoadExported(&context, request, &response));
}

absl::StatusOr<v1::RunExportedResponse> RunExported(
    const RpcChannel& channel, const v1::RunExportedRequest& request) {
  grpc::ClientContext context;
  v1::RunExportedResponse response;
  TENON_RETURN_IF_ERROR(FromGrpc(
      v1::Kernels::Stub(channel).RunExported(&context, request, &response)));
  return response;
}

}  // namespace tenon::kernels
