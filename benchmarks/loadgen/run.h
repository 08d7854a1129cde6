// The raw record of one accuracy or performance run.

#ifndef TENON_BENCHMARKS_LOADGEN_RUN_H_
#define TENON_BENCHMARKS_LOADGEN_RUN_H_

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "benchmarks/loadgen/clock.h"
#include "benchmarks/loadgen/plan.h"
#include "benchmarks/loadgen/system_under_test.h"

namespace tenon::loadgen {

enum class Outcome : uint8_t { kPending, kCompleted, kFailed, kCancelled };

// All that is kept for each sample. Times count from the start of the run.
struct SampleRecord {
  Nanos Latency() const { return ended - scheduled; }
  std::optional<Nanos> TimeToFirstToken() const {
    if (!has_first_token) return std::nullopt;
    return first_token - scheduled;
  }
  std::optional<Nanos> TimePerOutputToken() const {
    if (!has_first_token || num_tokens < 2) return std::nullopt;
    return (ended - first_token) / (num_tokens - 1);
  }

  Nanos scheduled = 0;
  Nanos issued = 0;
  Nanos first_token = 0;
  Nanos ended = 0;
  SampleIndex index = 0;
  int32_t num_tokens = 0;
  Outcome outcome = Outcome::kPending;
  bool starts_query = false;
  bool has_first_token = false;
  bool keeps_response = false;
};

struct Response {
  std::string data;
  std::string first_token_data;
};

struct Run {
  Plan plan;
  // The id of samples[0]; the others follow.
  SampleId first_id = 0;
  // A deque, because growing a vector would stall the run while it copies.
  std::deque<SampleRecord> samples;
  // Those meant for the accuracy log.
  std::map<SampleId, Response> responses;
  // The list that a performance run loaded.
  std::vector<SampleIndex> loaded;
  // The clock's reading from which the samples' times count.
  Nanos origin = 0;
  absl::Time start_time;
  absl::Time end_time;
  bool interrupted = false;
};

// Keeps the first messages and counts the rest.
struct ErrorList {
  static constexpr int kMaxMessages = 100;

  std::vector<std::string> messages;
  int64_t count = 0;
};

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_RUN_H_
