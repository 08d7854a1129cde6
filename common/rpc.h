// Hosts and reaches gRPC services, without making callers compile gRPC's
// headers.

#ifndef TENON_COMMON_RPC_H_
#define TENON_COMMON_RPC_H_

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace grpc {
class Channel;
class Server;
class Service;
class Status;
}  // namespace grpc

namespace tenon {

using RpcChannel = std::shared_ptr<grpc::Channel>;

// A service's implementation. Shared, so that it can be held as an incomplete
// type.
using RpcService = std::shared_ptr<grpc::Service>;

// Serves one service until it is destroyed, which cancels the open calls and
// waits for their handlers.
class RpcServer {
 public:
  // Listens on `address`, "host:port" or "unix:path". With an empty address it
  // opens no port, and only InProcessChannel() reaches the service.
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(
      RpcService service, const std::string& address = "");
  ~RpcServer();

  RpcChannel InProcessChannel() const;

  // The address as given, with a port of 0 replaced by the one chosen.
  const std::string& address() const { return address_; }

 private:
  RpcServer(RpcService service, std::unique_ptr<grpc::Server> server,
            std::string address);

  RpcService service_;
  std::unique_ptr<grpc::Server> server_;
  std::string address_;
};

// Does not block: the channel connects when it is first used.
RpcChannel ConnectTo(const std::string& address);

grpc::Status ToGrpc(const absl::Status& status);
absl::Status FromGrpc(const grpc::Status& status);

}  // namespace tenon

#endif  // TENON_COMMON_RPC_H_
