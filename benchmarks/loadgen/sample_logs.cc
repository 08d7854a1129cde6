#include "benchmarks/loadgen/sample_logs.h"

#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"

namespace tenon::loadgen {
namespace {

std::string Hex(std::string_view bytes) {
  return absl::AsciiStrToUpper(absl::BytesToHexString(bytes));
}

// The accuracy run, then the reported one, as far as they exist.
std::vector<const Run*> LoggedRuns(const TestResult& result) {
  std::vector<const Run*> runs;
  if (result.accuracy) runs.push_back(&*result.accuracy);
  if (result.Reported()) runs.push_back(&result.Reported()->run);
  return runs;
}

}  // namespace

void WriteAccuracyLog(const TestResult& result, std::ostream& out) {
  const char* separator = "\n";
  out << "[";
  for (const Run* run : LoggedRuns(result)) {
    const Settings& settings = run->plan.settings;
    for (const auto& [id, response] : run->responses) {
      const SampleRecord& sample = run->samples[id - run->first_id];
      out << std::exchange(separator, ",\n")
          << absl::StreamFormat(
                 R"({ "seq_id" : %d, "qsl_idx" : %d, "data" : "%s")", id,
                 sample.index, Hex(response.data));
      if (settings.use_token_latencies) {
        if (settings.scenario != Scenario::kOffline) {
          out << absl::StreamFormat(R"(, "token_data" : "%s")",
                                    Hex(response.first_token_data));
        }
        out << absl::StreamFormat(R"(, "token_count" : %d)", sample.num_tokens);
      }
      out << " }";
    }
  }
  out << "\n]\n";
}

void WriteTraceLog(const TestResult& result, bool with_samples,
                   std::ostream& out) {
  const char* separator = "\n";
  const auto event = [&](char phase, SampleId id, Nanos time,
                         std::string_view arguments) {
    out << std::exchange(separator, ",\n")
        << absl::StreamFormat(
               R"({"name":"Sample","cat":"default","ph":"%c","pid":1,"tid":1,)"
               R"("id":%d,"ts":%.3f,"args":{%s}})",
               phase, id, time / 1e3, arguments);
  };
  out << R"({"displayTimeUnit":"ns","traceEvents":[)";
  const std::vector<const Run*> runs = LoggedRuns(result);
  if (with_samples && !runs.empty()) {
    SampleId id = runs.back()->first_id;
    for (const SampleRecord& sample : runs.back()->samples) {
      event('b', id, sample.scheduled,
            absl::StrFormat(R"("sample_idx":%d,"issue_start_ns":%d)",
                            sample.index, sample.issued - sample.scheduled));
      if (sample.has_first_token) {
        event('n', id, sample.first_token, R"("event":"first token")");
      }
      event('e', id++, sample.ended,
            absl::StrFormat(R"("completed":%v)",
                            sample.outcome == Outcome::kCompleted));
    }
  }
  out << "\n]}\n";
}

}  // namespace tenon::loadgen
