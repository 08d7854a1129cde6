#ifndef TENON_CLI_RUN_SERVICE_H_
#define TENON_CLI_RUN_SERVICE_H_

#include <memory>

#include "absl/log/log.h"
#include "cli/shutdown.h"
#include "common/rpc.h"
#include "common/status.h"

namespace tenon::cli {

// Announces a service that has started, and keeps it until shutdown.
inline absl::Status RunService(
    absl::StatusOr<std::unique_ptr<RpcServer>> server) {
  TENON_RETURN_IF_ERROR(server.status());
  LOG(INFO) << "Listening on " << (*server)->address();
  return WaitForShutdown();
}

}  // namespace tenon::cli

#endif  // TENON_CLI_RUN_SERVICE_H_
