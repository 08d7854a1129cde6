#include "cli/run_gateway.h"

#include <memory>
#include <string>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/match.h"
#include "cli/shutdown.h"
#include "common/status.h"
#include "scheduler/client.h"

namespace tenon::cli {

absl::Status RunGateway(gateway::GatewayOptions options,
                        const std::string& model, const std::string& folder,
                        RpcChannel scheduler) {
  options.checkpoint_folder = folder;
  if (options.served_model_name.empty()) options.served_model_name = model;
  TENON_ASSIGN_OR_RETURN(
      const std::unique_ptr<gateway::Gateway> gateway,
      gateway::Gateway::Start(options,
                              scheduler::MakeConnector(std::move(scheduler))));
  TENON_RETURN_IF_ERROR(gateway->WaitUntilReady());
  const bool is_ipv6 = absl::StrContains(options.host, ':');
  LOG(INFO) << "Serving " << options.served_model_name << " at http://"
            << (is_ipv6 ? "[" + options.host + "]" : options.host) << ":"
            << gateway->port();
  return WaitForShutdown();
}

}  // namespace tenon::cli
