#include "cli/model_commands.h"

#include <iostream>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "cli/flags.h"
#include "cli/run_gateway.h"
#include "cli/start_scheduler.h"
#include "common/rpc.h"
#include "common/status.h"
#include "gateway/generate_text.h"
#include "kernels/backends.h"
#include "kernels/service.h"
#include "models/checkpoint.h"
#include "planner/service.h"
#include "scheduler/client.h"

namespace tenon::cli {
namespace {

struct ModelFlags {
  void Declare(CLI::App& app) {
    AddModelArgument(app, model);
    AddBackendFlags(app, backend);
    AddPlanFlags(app, scheduler.plan);
  }

  std::string model;
  kernels::BackendOptions backend;
  SchedulerSetup scheduler;
};

// The three services, joined by in-process channels. They stop in reverse.
struct LocalServices {
  std::string folder;
  std::unique_ptr<RpcServer> kernels;
  std::unique_ptr<RpcServer> planner;
  std::unique_ptr<RpcServer> scheduler;
};

absl::StatusOr<LocalServices> StartLocalServices(const ModelFlags& flags) {
  LocalServices services;
  // First, so that a device that cannot be used costs no download.
  TENON_ASSIGN_OR_RETURN(std::unique_ptr<kernels::Backend> backend,
                         kernels::CreateBackend(flags.backend));
  TENON_ASSIGN_OR_RETURN(
      services.folder,
      models::LocateCheckpoint(flags.model, models::CheckpointFiles::kAll));
  TENON_ASSIGN_OR_RETURN(
      services.kernels,
      RpcServer::Start(kernels::MakeService(std::move(backend))));
  TENON_ASSIGN_OR_RETURN(services.planner,
                         RpcServer::Start(planner::MakeService()));
  TENON_ASSIGN_OR_RETURN(services.scheduler,
                         StartScheduler(services.folder, flags.scheduler,
                                        services.planner->InProcessChannel(),
                                        services.kernels->InProcessChannel()));
  return services;
}

}  // namespace

Action AddServeCommand(CLI::App& app) {
  const auto flags = std::make_shared<ModelFlags>();
  const auto options = std::make_shared<gateway::GatewayOptions>();
  flags->Declare(app);
  AddGatewayFlags(app, *options);
  AddSchedulerFlags(app, flags->scheduler.options);
  return [flags, options]() -> absl::Status {
    TENON_ASSIGN_OR_RETURN(const LocalServices services,
                           StartLocalServices(*flags));
    return RunGateway(*options, flags->model, services.folder,
                      services.scheduler->InProcessChannel());
  };
}

Action AddGenerateCommand(CLI::App& app) {
  const auto flags = std::make_shared<ModelFlags>();
  const auto options = std::make_shared<gateway::GenerateTextOptions>();
  flags->Declare(app);
  AddGenerateFlags(app, *options);
  return [flags, options]() -> absl::Status {
    TENON_ASSIGN_OR_RETURN(const LocalServices services,
                           StartLocalServices(*flags));
    options->checkpoint_folder = services.folder;
    TENON_RETURN_IF_ERROR(gateway::GenerateText(
        *options,
        scheduler::MakeConnector(services.scheduler->InProcessChannel()),
        [](std::string_view text) { std::cout << text << std::flush; }));
    std::cout << '\n';
    return absl::OkStatus();
  };
}

}  // namespace tenon::cli
