#include "kernels/cuda/tuning/sweep.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/base/input_file.h"
#include "common/base/json.h"
#include "common/base/status.h"
#include "common/base/write_file.h"
#include "kernels/cuda/attention/hopper/hopper_prefill.h"
#include "kernels/cuda/device.h"
#include "kernels/cuda/tuning/child_process.h"
#include "kernels/cuda/tuning/entries.h"
#include "kernels/cuda/tuning/table.h"
#include "nlohmann/json.hpp"

namespace tenon::kernels::cuda {
namespace {

struct SweptCard {
  std::string name;
  bool is_hopper;
};

absl::StatusOr<SweptCard> FindCard(unsigned seconds) {
  const auto describe = [](const auto&) -> absl::StatusOr<std::string> {
    TENON_ASSIGN_OR_RETURN(const cudaDeviceProp device, OpenDevice());
    return Json::array({device.name, IsHopper(device)}).dump();
  };
  TENON_ASSIGN_OR_RETURN(const std::string text,
                         RunInChild(describe, seconds).text);
  const auto fields = Json::parse(text);
  return SweptCard{fields[0], fields[1]};
}

absl::StatusOr<std::vector<Entry>> EntriesNamed(
    const std::vector<std::string>& names) {
  std::vector<Entry> entries = AllEntries();
  for (const std::string& name : names) {
    if (std::ranges::count(entries, name, &Entry::name) != 0) continue;
    const auto append = [](std::string* out, const Entry& entry) {
      out->append(entry.name);
    };
    return InvalidArgument("the table has no entry '", name, "'; it has ",
                           absl::StrJoin(entries, ", ", append));
  }
  std::erase_if(entries, [&](const Entry& entry) {
    return !names.empty() && std::ranges::count(names, entry.name) == 0;
  });
  // So that hopper_min_tokens compares FlashInfer's kernel with ours as tuned.
  std::ranges::stable_partition(entries, [](const Entry& entry) {
    return entry.scope != Entry::Scope::kHopper;
  });
  return entries;
}

absl::StatusOr<Tuning> StartingTable(const std::string& path) {
  if (!std::filesystem::exists(path)) return kTuned;
  TENON_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  absl::StatusOr<Tuning> tuning = ParseTable(text);
  if (tuning.ok()) return tuning;
  return WithContext(tuning.status(), path, " is not a table");
}

void PrintTimings(const Entry& entry, const std::vector<Tuning>& candidates,
                  const Timings& timings, std::ostream& report) {
  report << absl::StrFormat("  %-48s", "microseconds");
  for (const Tuning& candidate : candidates)
    report << absl::StrFormat(" %10s", entry.text_of(candidate));
  for (size_t i = 0; i < timings.size(); ++i) {
    report << absl::StrFormat("\n  %-48s", entry.workloads[i].name);
    for (const double time : timings[i])
      report << absl::StrFormat(" %10.1f", time);
  }
  report << absl::StrFormat("\n  %-48s", "relative, geometric mean");
  for (const double ratio : RelativeTimes(timings))
    report << absl::StrFormat(" %10.3f", ratio);
  report << '\n';
}

// Returns the winner, unless no candidate could be timed. It adds to
// `failures`.
std::optional<Tuning> SweepEntry(const Entry& entry, const Tuning& tuning,
                                 unsigned seconds, int& failures,
                                 std::ostream& report) {
  std::vector<Tuning> candidates = entry.candidates_from(tuning);
  const auto trial = [&](const auto& announce) -> absl::StatusOr<std::string> {
    TENON_ASSIGN_OR_RETURN(const Timings timings,
                           RunTrial(entry, candidates, announce));
    return Json(timings).dump();
  };
  for (; !candidates.empty(); ++failures) {
    report.flush();
    const auto [text, culprit] = RunInChild(trial, seconds);
    if (text.ok()) {
      const Timings timings = Json::parse(*text);
      PrintTimings(entry, candidates, timings, report);
      const Tuning& winner = candidates[Winner(RelativeTimes(timings))];
      report << "  chosen: " << entry.text_of(winner) << '\n';
      return winner;
    }
    if (culprit == kNoCandidate) {
      report << "  FAILED to set up: " << text.status().message() << '\n';
      ++failures;
      break;
    }
    report << "  FAILED " << entry.text_of(candidates[culprit]) << ": "
           << text.status().message() << '\n';
    candidates.erase(candidates.begin() + culprit);
  }
  report << "  left as it was: " << entry.text_of(tuning) << '\n';
  return std::nullopt;
}

}  // namespace

std::vector<double> RelativeTimes(const Timings& timings) {
  std::vector<double> ratios(timings.front().size(), 1);
  for (const std::vector<double>& row : timings) {
    for (size_t i = 0; i < row.size(); ++i) {
      ratios[i] *=
          std::pow(row[i] / row[0], 1 / static_cast<double>(timings.size()));
    }
  }
  return ratios;
}

size_t Winner(const std::vector<double>& relative_times) {
  constexpr double kClearWin = 0.99;
  const auto best = std::ranges::min_element(relative_times);
  return *best < kClearWin ? best - relative_times.begin() : 0;
}

absl::StatusOr<int> Sweep(const SweepOptions& options, std::ostream& report) {
  TENON_ASSIGN_OR_RETURN(const std::vector<Entry> entries,
                         EntriesNamed(options.entries));
  TENON_ASSIGN_OR_RETURN(Tuning tuning, StartingTable(options.table_path));
  TENON_ASSIGN_OR_RETURN(const SweptCard card, FindCard(options.seconds));
  report << "Sweeping on " << card.name << '\n';
  int failures = 0;
  for (const Entry& entry : entries) {
    report << '\n' << entry.name << '\n';
    if (entry.scope == Entry::Scope::kHopper && !card.is_hopper) {
      report << "  left as it was: only compute capability 9.0 uses it\n";
      continue;
    }
    const std::optional<Tuning> winner =
        SweepEntry(entry, tuning, options.seconds, failures, report);
    if (!winner.has_value()) continue;
    tuning = *winner;
    TENON_RETURN_IF_ERROR(
        WriteFile(options.table_path, TableText(tuning, card.name)));
  }
  return failures;
}

}  // namespace tenon::kernels::cuda
