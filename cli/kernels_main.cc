// The main of //kernels:server.

#include <memory>
#include <string>
#include <utility>

#include "cli/command.h"
#include "cli/flags.h"
#include "cli/run_service.h"
#include "common/rpc.h"
#include "common/status.h"
#include "kernels/backends.h"
#include "kernels/service.h"

namespace tenon::cli {
namespace {

Action Declare(CLI::App& app) {
  struct Flags {
    std::string address;
    kernels::BackendOptions backend;
  };
  const auto flags = std::make_shared<Flags>();
  AddListenFlag(app, Service::kKernels, flags->address);
  AddBackendFlags(app, flags->backend);
  return [flags]() -> absl::Status {
    TENON_ASSIGN_OR_RETURN(std::unique_ptr<kernels::Backend> backend,
                           kernels::CreateBackend(flags->backend));
    return RunService(RpcServer::Start(kernels::MakeService(std::move(backend)),
                                       flags->address));
  };
}

}  // namespace
}  // namespace tenon::cli

int main(int argc, char** argv) {
  return tenon::cli::RunCommand(
      {"tenon-kernels", "Runs a program on one device", tenon::cli::Declare,
       "tenon-kernels --device cuda\n"
       "tenon-kernels --device cpu --threads 8 --listen "
       "unix:/run/tenon/kernels"},
      argc, argv);
}
