#ifndef TENON_BENCHMARKS_LOADGEN_SETTING_RANGES_H_
#define TENON_BENCHMARKS_LOADGEN_SETTING_RANGES_H_

#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "benchmarks/loadgen/settings.h"

namespace tenon::loadgen {

struct RangeError {
  // Its key in user.conf, if it has one.
  std::string_view setting;
  absl::Status status;
};

// One InvalidArgument for each setting that is out of its range.
std::vector<RangeError> FindRangeErrors(const Settings& s);

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_SETTING_RANGES_H_
