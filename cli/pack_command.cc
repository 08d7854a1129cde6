#include "cli/pack_command.h"

#include <cstdint>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "common/base/byte_size.h"
#include "common/base/status.h"
#include "common/base/write_file.h"
#include "planner/packing/buffer_table.h"
#include "planner/packing/lower_bound.h"
#include "planner/packing/packing.h"
#include "planner/packing/packing_checker.h"
#include "planner/packing/search.h"

namespace tenon::cli {
namespace {

struct PackFlags {
  std::string input;
  std::string output;
  std::optional<std::string> capacity;
  double seconds = 20;
};

absl::StatusOr<planner::SearchLimits> ToLimits(const PackFlags& flags) {
  if (!(flags.seconds >= 0)) {
    return InvalidArgument("--time-limit is ", flags.seconds,
                           ", but must be 0 or more");
  }
  planner::SearchLimits limits = {.deadline = absl::Now() +
                                              absl::Seconds(flags.seconds)};
  if (flags.capacity) {
    const absl::StatusOr<int64_t> bytes = ParseByteSize(*flags.capacity);
    TENON_RETURN_IF_ERROR(WithContext(bytes.status(), "--capacity"));
    limits.capacity = *bytes;
  }
  return limits;
}

absl::Status CheckFit(const planner::SearchResult& result, int64_t capacity) {
  if (result.packing.total_size <= capacity) return absl::OkStatus();
  if (result.proven_bound > capacity) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "no packing fits ", capacity, " bytes; raise --capacity to ",
        result.proven_bound, " at least"));
  }
  return absl::DeadlineExceededError(
      absl::StrCat("found no packing that fits ", capacity,
                   " bytes in time; raise --time-limit, or --capacity to ",
                   result.packing.total_size));
}

absl::Status RunPack(const PackFlags& flags) {
  TENON_ASSIGN_OR_RETURN(const planner::SearchLimits limits, ToLimits(flags));
  TENON_ASSIGN_OR_RETURN(const auto rows,
                         planner::ReadBufferTable(flags.input));
  const std::vector<planner::Buffer> buffers = planner::ToBuffers(rows);
  const planner::SearchResult result = planner::SearchPacking(buffers, limits);
  const planner::Packing& packing = result.packing;
  TENON_RETURN_IF_ERROR(planner::CheckPacking(buffers, packing, 1));
  if (limits.capacity) {
    TENON_RETURN_IF_ERROR(CheckFit(result, *limits.capacity));
  }
  TENON_RETURN_IF_ERROR(
      WriteFile(flags.output, planner::FormatBufferTable(rows, packing)));

  const bool is_proven = packing.total_size == result.proven_bound &&
                         packing.total_size > result.lower_bound;
  std::cout << "Packed " << rows.size() << " buffers into "
            << packing.total_size << " bytes, "
            << planner::DescribeExcess(packing.total_size, result.lower_bound)
            << " of " << result.lower_bound
            << (is_proven ? "; no smaller packing exists.\n" : ".\n");
  return absl::OkStatus();
}

}  // namespace

Action AddPackCommand(CLI::App& app) {
  const auto flags = std::make_shared<PackFlags>();
  app.add_option("FILE", flags->input,
                 "A CSV file of id, lower, upper and size; a buffer is alive "
                 "from lower up to, but not at, upper")
      ->required();
  app.add_option("--output", flags->output,
                 "Where to write the table with an offset column")
      ->type_name("FILE")
      ->required();
  app.add_option("--capacity", flags->capacity,
                 "Stop once the buffers fit this, and fail if they do not "
                 "(default: pack as tightly as time allows)")
      ->type_name("BYTES");
  app.add_option("--time-limit", flags->seconds, "How long to search at most")
      ->type_name("SECONDS")
      ->capture_default_str();
  return [flags] { return RunPack(*flags); };
}

}  // namespace tenon::cli
