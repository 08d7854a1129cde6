// The main of //scheduler:server.

#include <memory>
#include <string>

#include "cli/command.h"
#include "cli/flags.h"
#include "cli/run_service.h"
#include "cli/start_scheduler.h"
#include "common/rpc.h"
#include "common/status.h"
#include "models/checkpoint.h"
#include "scheduler/grammar/host.h"

namespace tenon::cli {
namespace {

Action Declare(CLI::App& app) {
  struct Flags {
    std::string model;
    std::string planner;
    std::string kernels;
    SchedulerSetup setup;
  };
  const auto flags = std::make_shared<Flags>();
  AddModelArgument(app, flags->model);
  AddCheckpointFlags(app, flags->setup.max_header_bytes);
  AddListenFlag(app, Service::kScheduler, flags->setup.address);
  AddAddressFlag(app, Service::kPlanner, flags->planner);
  AddAddressFlag(app, Service::kKernels, flags->kernels);
  AddPlanFlags(app, flags->setup.plan);
  AddSchedulerFlags(app, flags->setup.options);
  return [flags]() -> absl::Status {
    TENON_ASSIGN_OR_RETURN(
        const std::string folder,
        models::LocateCheckpoint(flags->model, models::CheckpointFiles::kAll));
    return RunService(StartScheduler(folder, flags->setup,
                                     ConnectTo(flags->planner),
                                     ConnectTo(flags->kernels)));
  };
}

}  // namespace
}  // namespace tenon::cli

int main(int argc, char** argv) {
  tenon::scheduler::grammar::RunHostIfStartedAsOne(argc, argv);
  return tenon::cli::RunCommand(
      {"tenon-scheduler", "Turns requests into steps", tenon::cli::Declare,
       "tenon-scheduler openai-community/gpt2\n"
       "tenon-scheduler ./checkpoint --kernels unix:/run/tenon/kernels "
       "--memory 8GiB"},
      argc, argv);
}
