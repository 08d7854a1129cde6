// Reads MLPerf's user.conf files.

#ifndef TENON_BENCHMARKS_LOADGEN_USER_CONF_H_
#define TENON_BENCHMARKS_LOADGEN_USER_CONF_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "benchmarks/loadgen/settings.h"

namespace tenon::loadgen {

// Returns `settings` changed by those lines "model.Scenario.key = number" that
// match `model` and the settings' scenario. Either may be "*" in a line; a
// named scenario outranks a named model. Unknown keys are ignored.
//
// Fails with InvalidArgument and the number of a line that is malformed, or
// that leaves a setting out of its range.
absl::StatusOr<Settings> ApplyUserConf(std::string_view text,
                                       std::string_view model,
                                       Settings settings);

// The same for a file, with its path in any error.
absl::StatusOr<Settings> ApplyUserConfFile(const std::string& path,
                                           std::string_view model,
                                           Settings settings);

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_USER_CONF_H_
