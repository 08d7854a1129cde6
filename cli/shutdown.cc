#include "cli/shutdown.h"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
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
  std::atomic_flag signalled;
  absl::Mutex mutex;
  absl::Status error ABSL_GUARDED_BY(mutex);
};

Shutdown& TheShutdown() {
  static absl::NoDestructor<Shutdown> shutdown;
  return *shutdown;
}

void OnSignal(int signal) {
  Shutdown& shutdown = TheShutdown();
  // The default action would not do: the first process of a container has none.
  if (shutdown.signalled.test_and_set()) _exit(128 + signal);
  sem_post(&shutdown.requested);
}

}  // namespace

void CatchShutdownSignals() {
  // A handler must not be the one to construct it.
  TheShutdown();
  struct sigaction action{};
  action.sa_handler = OnSignal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

absl::Status WaitForShutdown() {
  CatchShutdownSignals();
  Shutdown& shutdown = TheShutdown();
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
