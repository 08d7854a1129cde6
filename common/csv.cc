#include "common/csv.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/status.h"
#include "common/text_lines.h"

namespace tenon {
namespace {

struct Layout {
  char separator;
  size_t num_fields;
  // Of the required columns.
  std::vector<size_t> positions;
};

// Quotes protect separators and are dropped. Within them, two stand for one.
std::vector<std::string> SplitFields(std::string_view line, char separator) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  for (size_t i = 0; i < line.size(); ++i) {
    if (quoted && line.substr(i, 2) == "\"\"") {
      fields.back() += line[++i];
    } else if (line[i] == '"') {
      quoted = !quoted;
    } else if (line[i] == separator && !quoted) {
      fields.emplace_back();
    } else {
      fields.back() += line[i];
    }
  }
  for (std::string& field : fields) absl::StripAsciiWhitespace(&field);
  return fields;
}

auto IsNamed(std::string_view column) {
  return [column](std::string_view name) {
    return absl::EqualsIgnoreCase(name, column);
  };
}

absl::StatusOr<Layout> ParseHeader(std::string_view line,
                                   const CsvColumns& columns) {
  for (const char separator : {',', ';', '\t'}) {
    const std::vector<std::string> names = SplitFields(line, separator);
    Layout layout = {.separator = separator, .num_fields = names.size()};
    for (const std::string_view column : columns.required) {
      if (std::ranges::count_if(names, IsNamed(column)) != 1) break;
      layout.positions.push_back(std::ranges::find_if(names, IsNamed(column)) -
                                 names.begin());
    }
    if (layout.positions.size() < columns.required.size()) continue;
    for (const std::string_view column : columns.refused) {
      if (std::ranges::any_of(names, IsNamed(column))) {
        return InvalidArgument("the column ", column,
                               " is not supported; remove it");
      }
    }
    return layout;
  }
  return InvalidArgument("expected a header that names each of ",
                         absl::StrJoin(columns.required, ", "),
                         " once, but found ", Excerpt(line));
}

}  // namespace

absl::Status ForEachCsvRow(
    std::string_view text, const CsvColumns& columns,
    absl::FunctionRef<absl::Status(absl::Span<const std::string>)> parse) {
  std::optional<Layout> layout;
  return ForEachLine(text, [&](std::string_view line) -> absl::Status {
    // Spreadsheets write an empty row as its separators.
    if (line.find_first_not_of(",;\t\" ") == std::string_view::npos) {
      return absl::OkStatus();
    }
    if (!layout) {
      TENON_ASSIGN_OR_RETURN(layout, ParseHeader(line, columns));
      return absl::OkStatus();
    }
    std::vector<std::string> fields = SplitFields(line, layout->separator);
    if (fields.size() != layout->num_fields) {
      return InvalidArgument("found ", fields.size(),
                             " fields, but the header has ",
                             layout->num_fields);
    }
    std::vector<std::string> required;
    required.reserve(layout->positions.size());
    for (const size_t position : layout->positions) {
      required.push_back(std::move(fields[position]));
    }
    return parse(required);
  });
}

std::optional<int64_t> ParseCsvInteger(std::string_view field) {
  int64_t number = 0;
  if (!absl::SimpleAtoi(absl::StripSuffix(field, ".0"), &number)) return {};
  return number;
}

std::string QuoteCsvField(std::string_view field) {
  if (field.find_first_of(",\"\r\n") == std::string_view::npos) {
    return std::string(field);
  }
  return absl::StrCat("\"", absl::StrReplaceAll(field, {{"\"", "\"\""}}), "\"");
}

}  // namespace tenon
