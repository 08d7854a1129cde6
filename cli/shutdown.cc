#include "cli/shutdown.h"

#include <semaphore.h>

#include <csignal>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/synchronization/mutex.h"

namespace tenon::cli {
namespace {

struct Shutdown {
  Shutdown() { sem_init(&requested, /*pshared=*/0, /*value=*/0); }

  // Posting a semaphore is one of the few things that a signal handler may do.
  sem_t requested;
  absl::Mutex mutex;
  absl::Status error ABSL_GUARDED_BY(mutex);
};

Shutdown& TheShutdown() {
  static absl::NoDestructor<Shutdown> shutdown;
  return *shutdown;
}

}  // namespace

absl::Status WaitForShutdown() {
  Shutdown& shutdown = TheShutdown();
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) {
    sem_post(&TheShutdown().requested);
  };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  while (sem_wait(&shutdown.requested) != 0) {
  }
  const absl::MutexLock lock(shutdown.mutex);
  return shutdown.error;
}

void Fail(absl::Status error) {
  Shutdown& shutdown = TheShutdown();
  const absl::MutexLock lock(shutdown.mutex);
  shutdown.error.Update(std::move(error));
  sem_post(&shutdown.requested);
}

}  // namespace tenon::cli
