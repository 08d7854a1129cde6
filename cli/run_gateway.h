#ifndef TENON_CLI_RUN_GATEWAY_H_
#define TENON_CLI_RUN_GATEWAY_H_

#include <string>

#include "absl/status/status.h"
#include "common/rpc.h"
#include "gateway/gateway.h"

namespace tenon::cli {

// Serves HTTP until shutdown. `model` is MODEL as the user wrote it, and
// `folder` is where its files are.
absl::Status RunGateway(gateway::GatewayOptions options,
                        const std::string& model, const std::string& folder,
                        RpcChannel scheduler);

}  // namespace tenon::cli

#endif  // TENON_CLI_RUN_GATEWAY_H_
