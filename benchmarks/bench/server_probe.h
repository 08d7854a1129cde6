#ifndef TENON_BENCHMARKS_BENCH_SERVER_PROBE_H_
#define TENON_BENCHMARKS_BENCH_SERVER_PROBE_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "benchmarks/bench/openai_protocol.h"

namespace tenon::bench {

// Asks the server at `api_root` for its models, and returns the one named
// `wanted`, or the first if that is empty. A wanted model need not be listed.
// Blocks for a few seconds at most. An error gives the reason and the remedy.
absl::StatusOr<ServedModel> ProbeServer(const std::string& api_root,
                                        std::string_view api_key,
                                        const std::string& wanted);

}  // namespace tenon::bench

#endif  // TENON_BENCHMARKS_BENCH_SERVER_PROBE_H_
