#include "gateway/text/stop_matcher.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace tenon::gateway {

StopString::StopString(std::string text)
    : text_(std::move(text)), borders_(text_.size() + 1) {
  for (size_t length = 2; length <= text_.size(); ++length) {
    borders_[length] = Advance(borders_[length - 1], text_[length - 1]);
  }
}

uint32_t StopString::Advance(uint32_t matched, char next) const {
  if (matched == text_.size()) matched = borders_[matched];
  while (matched > 0 && text_[matched] != next) matched = borders_[matched];
  return text_[matched] == next ? matched + 1 : 0;
}

bool StopMatcher::Filter(std::string& text, bool may_stop) {
  if (matched_.empty()) return false;
  for (const char byte : text) {
    held_ += byte;
    size_t longest_found = 0;
    for (size_t i = 0; i < matched_.size(); ++i) {
      const StopString& stop = (*stops_)[i];
      matched_[i] = stop.Advance(matched_[i], byte);
      if (matched_[i] == stop.size()) {
        longest_found = std::max(longest_found, stop.size());
      }
    }
    if (longest_found > 0 && may_stop) {
      text.assign(held_, 0, held_.size() - longest_found);
      return true;
    }
  }
  const size_t safe = held_.size() - std::ranges::max(matched_);
  text.assign(held_, 0, safe);
  held_.erase(0, safe);
  return false;
}

}  // namespace tenon::gateway
