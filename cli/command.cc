#include "cli/command.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>
#include <string_view>

#include "CLI/CLI.hpp"
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/status/status.h"

namespace tenon::cli {
namespace {

// `bazel run` starts a program in its runfiles folder.
absl::Status ReturnToUsersFolder() {
  const char* folder = std::getenv("BUILD_WORKING_DIRECTORY");
  if (folder != nullptr && chdir(folder) != 0) {
    return absl::ErrnoToStatus(errno, folder);
  }
  return absl::OkStatus();
}

int ParseAndRun(CLI::App& app, const Action& action, int argc, char** argv) {
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfo);
  absl::EnableLogPrefix(false);

  absl::Status status = ReturnToUsersFolder();
  if (status.ok()) {
    CLI11_PARSE(app, argc, argv);
    status = action();
  }
  if (status.ok()) return EXIT_SUCCESS;
  std::cerr << app.get_name() << ": " << status.message() << '\n';
  return EXIT_FAILURE;
}

}  // namespace

int RunCommand(const Command& command, int argc, char** argv) {
  CLI::App app{std::string(command.summary), std::string(command.name)};
  return ParseAndRun(app, command.declare(app), argc, argv);
}

int RunSubcommand(std::string_view name, std::string_view summary,
                  absl::Span<const Command> commands, int argc, char** argv) {
  CLI::App app{std::string(summary), std::string(name)};
  app.require_subcommand(1);
  std::map<const CLI::App*, Action> actions;
  for (const Command& command : commands) {
    CLI::App* subcommand = app.add_subcommand(std::string(command.name),
                                              std::string(command.summary));
    actions[subcommand] = command.declare(*subcommand);
  }
  const auto run_chosen = [&] {
    return actions.at(app.get_subcommands().front())();
  };
  return ParseAndRun(app, run_chosen, argc, argv);
}

}  // namespace tenon::cli
