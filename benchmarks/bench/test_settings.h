// Turns the flags of `tenon bench` into settings for the load generator.

#ifndef TENON_BENCHMARKS_BENCH_TEST_SETTINGS_H_
#define TENON_BENCHMARKS_BENCH_TEST_SETTINGS_H_

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "benchmarks/bench/options.h"
#include "benchmarks/bench/workload.h"
#include "benchmarks/loadgen/settings.h"

namespace tenon::bench {

// Fails with InvalidArgument, naming a flag that is out of range or does not go
// with the scenario. The other functions need options that pass.
absl::Status CheckOptions(const Options& options);

// Flags outrank the lines of user.conf for `model`, which outrank defaults.
absl::StatusOr<loadgen::Settings> MakeSettings(const Options& options,
                                               const Workload& workload,
                                               std::string_view model);

// How many requests the client keeps open at most.
int64_t MaxInFlight(const Options& options, const loadgen::Settings& settings);

}  // namespace tenon::bench

#endif  // TENON_BENCHMARKS_BENCH_TEST_SETTINGS_H_
