#include "benchmarks/bench/trace.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/time/time.h"
#include "benchmarks/loadgen/text_lines.h"
#include "common/mapped_file.h"
#include "common/status.h"

namespace tenon::bench {
namespace {

using loadgen::Excerpt;

constexpr std::string_view kTimeColumn = "TIMESTAMP";
constexpr std::string_view kInputColumn = "ContextTokens";
constexpr std::string_view kOutputColumn = "GeneratedTokens";

struct Layout {
  char separator;
  size_t num_fields;
  size_t time;
  size_t input;
  size_t output;
};

// Quotes protect separators, and are dropped.
std::vector<std::string> SplitFields(std::string_view line, char separator) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  for (const char c : line) {
    if (c == '"') {
      quoted = !quoted;
    } else if (c == separator && !quoted) {
      fields.emplace_back();
    } else {
      fields.back() += c;
    }
  }
  for (std::string& field : fields) absl::StripAsciiWhitespace(&field);
  return fields;
}

absl::StatusOr<Layout> ParseHeader(std::string_view line) {
  for (const char separator : {',', ';', '\t'}) {
    const std::vector<std::string> names = SplitFields(line, separator);
    const auto find = [&](std::string_view column) -> size_t {
      const auto matches = [&](const std::string& name) {
        return absl::EqualsIgnoreCase(name, column);
      };
      if (std::ranges::count_if(names, matches) != 1) return names.size();
      return std::ranges::find_if(names, matches) - names.begin();
    };
    const Layout layout{separator, names.size(), find(kTimeColumn),
                        find(kInputColumn), find(kOutputColumn)};
    if (std::max({layout.time, layout.input, layout.output}) < names.size()) {
      return layout;
    }
  }
  return InvalidArgument("expected a header that names each of ", kTimeColumn,
                         ", ", kInputColumn, " and ", kOutputColumn,
                         " once, but found ", Excerpt(line));
}

// Returns the time since 1970. A time without a zone is taken as UTC.
absl::StatusOr<absl::Duration> ParseTimestamp(std::string_view text) {
  constexpr std::array kFormats = {
      "%Y-%m-%d %H:%M:%E*S", "%Y-%m-%d%ET%H:%M:%E*S", "%Y-%m-%d %H:%M:%E*S%Ez",
      "%Y-%m-%d%ET%H:%M:%E*S%Ez"};
  constexpr double kMaxSeconds = 9e9;  // Fits in 64 bits of nanoseconds.
  std::optional<absl::Duration> result;
  if (double seconds = 0; absl::SimpleAtod(text, &seconds)) {
    if (std::isfinite(seconds)) result = absl::Seconds(seconds);
  }
  for (const char* format : kFormats) {
    if (absl::Time time;
        !result && absl::ParseTime(format, text, &time, nullptr)) {
      result = time - absl::UnixEpoch();
    }
  }
  if (!result || *result < absl::ZeroDuration() ||
      *result > absl::Seconds(kMaxSeconds)) {
    return InvalidArgument(kTimeColumn, " is ", Excerpt(text),
                           "; write a time like 2024-01-31 18:15:46.68, or "
                           "seconds from 0 to 9e9");
  }
  return *result;
}

absl::StatusOr<int32_t> ParseCount(std::string_view column,
                                   std::string_view text) {
  // Data frames write whole numbers as 12.0. "12.000" may mean 12000.
  std::string_view digits = text;
  if (digits.ends_with(".0")) digits.remove_suffix(2);
  int32_t count = 0;
  if (!absl::SimpleAtoi(digits, &count) || count < 1 || count > kMaxTokens) {
    return InvalidArgument(column, " is ", Excerpt(text),
                           "; write a whole number from 1 to ", kMaxTokens);
  }
  return count;
}

absl::Status AppendRow(std::string_view line, const Layout& layout,
                       std::vector<TraceRow>& rows) {
  const std::vector<std::string> fields = SplitFields(line, layout.separator);
  if (fields.size() != layout.num_fields) {
    return InvalidArgument("found ", fields.size(),
                           " fields, but the header has ", layout.num_fields);
  }
  TraceRow row{};
  TENON_ASSIGN_OR_RETURN(row.arrival, ParseTimestamp(fields[layout.time]));
  TENON_ASSIGN_OR_RETURN(row.input_tokens,
                         ParseCount(kInputColumn, fields[layout.input]));
  TENON_ASSIGN_OR_RETURN(row.output_tokens,
                         ParseCount(kOutputColumn, fields[layout.output]));
  rows.push_back(row);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<TraceRow>> ParseTrace(std::string_view text) {
  std::optional<Layout> layout;
  std::vector<TraceRow> rows;
  TENON_RETURN_IF_ERROR(
      loadgen::ForEachLine(text, [&](std::string_view line) -> absl::Status {
        // Spreadsheets write an empty row as its separators.
        if (line.find_first_not_of(",;\t\" ") == std::string_view::npos) {
          return absl::OkStatus();
        }
        if (layout) return AppendRow(line, *layout, rows);
        TENON_ASSIGN_OR_RETURN(layout, ParseHeader(line));
        return absl::OkStatus();
      }));
  if (rows.empty()) return InvalidArgument("the trace holds no requests");

  std::ranges::stable_sort(rows, {}, &TraceRow::arrival);
  const absl::Duration first = rows.front().arrival;
  for (TraceRow& row : rows) row.arrival -= first;
  return rows;
}

absl::StatusOr<std::vector<TraceRow>> ReadTrace(const std::string& path) {
  TENON_ASSIGN_OR_RETURN(const MappedFile file, MappedFile::Open(path));
  absl::StatusOr<std::vector<TraceRow>> rows = ParseTrace(file.contents());
  if (!rows.ok()) return WithContext(rows.status(), path);
  return rows;
}

}  // namespace tenon::bench
