#include "scheduler/grammar/host.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <string_view>
#include <vector>

#include "absl/strings/numbers.h"
#include "scheduler/grammar/matcher.h"
#include "scheduler/grammar/socket.h"
#include "scheduler/grammar/worker_main.h"
#include "scheduler/scheduler.pb.h"

namespace tenon::scheduler::grammar {
namespace {

// A client's connection would stay open for as long as we held a copy.
void CloseInheritedDescriptors() {
  std::vector<int> numbers;
  for (const auto& entry :
       std::filesystem::directory_iterator("/proc/self/fd")) {
    int number = 0;
    if (absl::SimpleAtoi(entry.path().filename().native(), &number) &&
        number > STDERR_FILENO) {
      numbers.push_back(number);
    }
  }
  for (const int number : numbers) close(number);
}

[[noreturn]] void RunHost() {
  CloseInheritedDescriptors();
  prctl(PR_SET_NAME, kHostName);
  // A dump would have users' text, and would delay the news of a death.
  const rlimit no_dumps = {};
  setrlimit(RLIMIT_CORE, &no_dumps);
  std::signal(SIGPROF, SIG_DFL);
  // Nobody waits for a worker.
  std::signal(SIGCHLD, SIG_IGN);

  v1::Vocabulary vocabulary;
  if (const Descriptor file = ReceiveDescriptor(STDIN_FILENO);
      lseek(file.get(), 0, SEEK_SET) != 0 ||
      !vocabulary.ParseFromFileDescriptor(file.get())) {
    std::_Exit(EXIT_FAILURE);
  }
  xgrammar::GrammarCompiler compiler = MakeCompiler(vocabulary);
  while (true) {
    const Descriptor socket = ReceiveDescriptor(STDIN_FILENO);
    if (socket.get() < 0) break;
    if (fork() != 0) continue;
    close(STDIN_FILENO);
    RunWorker(socket.get(), vocabulary, compiler);
    break;
  }
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace

void RunHostIfStartedAsOne(int argc, char** argv) {
  if (argc == 1 && argv[0] == std::string_view(kHostName)) RunHost();
}

}  // namespace tenon::scheduler::grammar
