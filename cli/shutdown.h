// How a server's main thread waits for its end.

#ifndef TENON_CLI_SHUTDOWN_H_
#define TENON_CLI_SHUTDOWN_H_

#include "absl/status/status.h"

namespace tenon::cli {

// Blocks until SIGINT or SIGTERM, and returns OK, or until Fail, and returns
// its error. Before this call, and for a second signal, the signals end the
// process at once.
absl::Status WaitForShutdown();

// Thread-safe. It may come before WaitForShutdown.
void Fail(absl::Status error);

}  // namespace tenon::cli

#endif  // TENON_CLI_SHUTDOWN_H_
