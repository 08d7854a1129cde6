#include "cli/bench_command.h"
#include "cli/command.h"
#include "cli/model_commands.h"
#include "cli/pack_command.h"
#include "cli/plan_command.h"
#include "scheduler/grammar/host.h"

namespace tenon::cli {
namespace {

constexpr Command kCommands[] = {
    {"serve", "Serve a model over an OpenAI-compatible API", AddServeCommand},
    {"generate", "Stream one completion to standard output",
     AddGenerateCommand},
    {"chat", "Talk with a model in the terminal", AddChatCommand},
    {"plan", "Say what fits in memory and where each byte goes",
     AddPlanCommand},
    {"pack", "Give offsets to a table of buffers", AddPackCommand},
    {"bench", "Measure any OpenAI-compatible server", AddBenchCommand},
};

}  // namespace
}  // namespace tenon::cli

int main(int argc, char** argv) {
  tenon::scheduler::grammar::RunHostIfStartedAsOne(argc, argv);
  return tenon::cli::RunSubcommand(
      "tenon", "An inference server that plans instead of guessing",
      tenon::cli::kCommands, argc, argv);
}
