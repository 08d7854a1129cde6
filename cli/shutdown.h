// How a server's main thread waits for its end.

#ifndef TENON_CLI_SHUTDOWN_H_
#define TENON_CLI_SHUTDOWN_H_

#include "absl/status/status.h"

namespace tenon::cli {

// From now on, the first SIGINT or SIGTERM is kept for WaitForShutdown. A
// second, of either kind, ends the process at once.
void CatchShutdownSignals();

// Catches the signals. Blocks until one comes, and returns OK, or until Fail,
// and returns its error.
absl::Status WaitForShutdown();

// Thread-safe. It may come before WaitForShutdown.
void Fail(absl::Status error);

}  // namespace tenon::cli

#endif  // TENON_CLI_SHUTDOWN_H_
