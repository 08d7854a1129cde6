#include "kernels/cuda/tuning/child_process.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <new>
#include <string>
#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace tenon::kernels::cuda {
namespace {

// Shared between the two processes.
struct Mailbox {
  int stage = -1;
  absl::StatusCode code = absl::StatusCode::kOk;
  // Only an error's message is ever long enough to be cut.
  char text[1 << 16] = {};
};

}  // namespace

ChildResult RunInChild(
    const std::function<absl::StatusOr<std::string>(
        const std::function<void(int stage)>& announce)>& work,
    unsigned seconds) {
  void* memory = mmap(nullptr, sizeof(Mailbox), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return {absl::ErrnoToStatus(errno, "mmap")};
  const absl::Cleanup unmap = [memory] { munmap(memory, sizeof(Mailbox)); };
  Mailbox& mailbox = *new (memory) Mailbox;

  const pid_t child = fork();
  if (child < 0) return {absl::ErrnoToStatus(errno, "fork")};
  if (child == 0) {
    alarm(seconds);
    const absl::StatusOr<std::string> result = work([&](int stage) {
      mailbox.stage = stage;
      alarm(seconds);
    });
    mailbox.code = result.status().code();
    const std::string_view text =
        result.ok() ? *result : result.status().message();
    text.copy(mailbox.text, sizeof(mailbox.text) - 1);
    std::_Exit(EXIT_SUCCESS);
  }

  int end = 0;
  if (waitpid(child, &end, 0) < 0)
    return {absl::ErrnoToStatus(errno, "waitpid")};
  ChildResult result = {mailbox.text, mailbox.stage};
  if (WIFSIGNALED(end) && WTERMSIG(end) == SIGALRM) {
    result.text =
        absl::AbortedError(absl::StrCat("it hung for ", seconds, " s"));
  } else if (end != 0) {
    result.text = absl::AbortedError(absl::StrCat(
        "it crashed: ", WIFSIGNALED(end) ? strsignal(WTERMSIG(end)) : "exit"));
  } else if (mailbox.code != absl::StatusCode::kOk) {
    result.text = absl::Status(mailbox.code, mailbox.text);
  }
  return result;
}

}  // namespace tenon::kernels::cuda
