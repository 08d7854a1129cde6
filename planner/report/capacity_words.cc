#include "planner/report/capacity_words.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace tenon::planner {

std::string FormatAmount(double amount) {
  if (amount < 10 && amount != std::floor(amount))
    return absl::StrFormat("%.1f", amount);
  std::string digits = absl::StrCat(std::llround(amount));
  for (int64_t at = std::ssize(digits) - 3; at > 0; at -= 3)
    digits.insert(at, ",");
  return digits;
}

std::string FormatContext(int32_t tokens) {
  return tokens % 1024 == 0 ? absl::StrCat(tokens / 1024, "K")
                            : FormatAmount(tokens);
}

std::string FormatUsers(const Capacity::Cell& cell) {
  if (cell.users == 0) return "-";
  return FormatAmount(cell.users) + (cell.fills_batch ? "+" : "");
}

std::string ExplainFullBatch(const Capacity& capacity) {
  for (const Capacity::Row& row : capacity.rows) {
    if (std::ranges::any_of(row.cells, &Capacity::Cell::fills_batch))
      return "+ marks a full batch; a higher --max-batch-size may hold more.";
  }
  return "";
}

std::string ExplainSpeed(const Capacity& capacity) {
  return absl::StrCat(
      "Each step reads the weights and every user's KV cache, at no more than ",
      FormatAmount(capacity.bandwidth / 1e9),
      " GB/s.\nThese are bounds without speculation, not measurements.");
}

}  // namespace tenon::planner
