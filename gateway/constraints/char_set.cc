#include "gateway/constraints/char_set.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace tenon::gateway {

CharSet::CharSet(std::vector<Range> ranges) {
  std::ranges::sort(ranges);
  for (const auto& [first, last] : ranges) {
    if (first > last) continue;
    if (ranges_.empty() || first > ranges_.back().second + 1) {
      ranges_.emplace_back(first, last);
    }
    ranges_.back().second = std::max(ranges_.back().second, last);
  }
}

CharSet CharSet::operator~() const {
  std::vector<Range> gaps;
  int32_t next = 0;
  for (const auto& [first, last] : ranges_) {
    gaps.emplace_back(next, first - 1);
    next = last + 1;
  }
  gaps.emplace_back(next, kLastCodePoint);
  return CharSet(std::move(gaps));
}

CharSet CharSet::operator|(const CharSet& other) const {
  std::vector<Range> both = ranges_;
  both.insert(both.end(), other.ranges_.begin(), other.ranges_.end());
  return CharSet(std::move(both));
}

bool CharSet::Contains(int32_t point) const {
  const auto range =
      std::ranges::lower_bound(ranges_, point, {}, &Range::second);
  return range != ranges_.end() && range->first <= point;
}

}  // namespace tenon::gateway
