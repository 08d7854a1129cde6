#include "common/rpc.h"

#include <chrono>
#include <memory>
#include <string>
#include <utility>

#include "absl/memory/memory.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "grpcpp/grpcpp.h"

namespace tenon {
namespace {

// Holds a large Graph, or the prompts of the largest request.
constexpr int kMaxMessageBytes = 512 << 20;

grpc::ChannelArguments ChannelArguments() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  // Services may start in any order, so a refused connection is tried again
  // soon.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // A proxy that is set for downloads is not meant for calls between services.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return arguments;
}

}  // namespace

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(
    RpcService service, const std::string& address) {
  grpc::ServerBuilder builder;
  builder.RegisterService(service.get());
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  // Otherwise a second server would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  int port = 0;
  if (!address.empty()) {
    builder.AddListeningPort(address, grpc::InsecureServerCredentials(), &port);
  }
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) {
    return absl::UnavailableError(
        absl::StrCat("cannot listen on ", address,
                     "; is it a free host:port of this host?"));
  }
  std::string bound = address;
  if (absl::EndsWith(address, ":0")) {
    bound = absl::StrCat(absl::StripSuffix(address, "0"), port);
  }
  return absl::WrapUnique(
      new RpcServer(std::move(service), std::move(server), std::move(bound)));
}

RpcServer::RpcServer(RpcService service, std::unique_ptr<grpc::Server> server,
                     std::string address)
    : service_(std::move(service)),
      server_(std::move(server)),
      address_(std::move(address)) {}

RpcServer::~RpcServer() { server_->Shutdown(std::chrono::system_clock::now()); }

RpcChannel RpcServer::InProcessChannel() const {
  return server_->InProcessChannel(ChannelArguments());
}

RpcChannel ConnectTo(const std::string& address) {
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(),
                                   ChannelArguments());
}

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message())};
}

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()),
          status.error_message()};
}

}  // namespace tenon
