#include "cli/run_gateway.h"

#include <filesystem>
#include <memory>
#include <string>
#include <system_error>

#include "absl/log/log.h"
#include "cli/shutdown.h"
#include "common/status.h"

namespace tenon::cli {

absl::Status RunGateway(
    gateway::GatewayOptions options, const std::string& model,
    const std::string& location,
    absl::FunctionRef<absl::StatusOr<RpcChannel>()> find_scheduler) {
  std::error_code ignored;
  const bool is_archive = std::filesystem::is_regular_file(location, ignored);
  if (!is_archive) options.checkpoint_folder = location;
  if (options.served_model_name.empty()) {
    options.served_model_name =
        is_archive ? std::filesystem::path(model).stem().string() : model;
  }
  TENON_ASSIGN_OR_RETURN(const std::unique_ptr<gateway::Gateway> gateway,
                         gateway::Gateway::Start(options, find_scheduler));
  TENON_RETURN_IF_ERROR(gateway->WaitUntilReady());
  LOG_IF(INFO, options.grpc_port)
      << "KServe over gRPC at " << gateway->grpc_address();
  LOG(INFO) << "Serving " << options.served_model_name << " at http://"
            << gateway->http_address();
  return WaitForShutdown();
}

}  // namespace tenon::cli
