// The main of //planner:server.

#include <memory>
#include <string>

#include "cli/command.h"
#include "cli/flags.h"
#include "cli/run_service.h"
#include "common/rpc.h"
#include "planner/service.h"

namespace tenon::cli {
namespace {

Action Declare(CLI::App& app) {
  const auto address = std::make_shared<std::string>();
  AddListenFlag(app, Service::kPlanner, *address);
  return [address] {
    return RunService(RpcServer::Start(planner::MakeService(), *address));
  };
}

}  // namespace
}  // namespace tenon::cli

int main(int argc, char** argv) {
  return tenon::cli::RunCommand(
      {"tenon-planner", "Turns graphs into programs", tenon::cli::Declare,
       "tenon-planner\n"
       "tenon-planner --listen unix:/run/tenon/planner"},
      argc, argv);
}
