#include "planner/packing_checker.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "planner/packing.h"

namespace tenon::planner {

absl::Status CheckPacking(absl::Span<const Buffer> buffers,
                          const Packing& packing, int64_t alignment) {
  if (packing.offsets.size() != buffers.size()) {
    return absl::InternalError(absl::StrCat(
        packing.offsets.size(), " offsets for ", buffers.size(), " buffers"));
  }
  for (size_t i = 0; i < buffers.size(); ++i) {
    const Buffer& a = buffers[i];
    const int64_t a_begin = packing.offsets[i];
    if (a_begin < 0 || a_begin > packing.total_size - a.size) {
      return absl::InternalError(
          absl::StrCat("buffer ", i, " lies outside the arena"));
    }
    if (a_begin % alignment != 0) {
      return absl::InternalError(absl::StrCat("buffer ", i, " is misaligned"));
    }
    for (size_t j = 0; j < i; ++j) {
      const Buffer& b = buffers[j];
      const int64_t b_begin = packing.offsets[j];
      const int node = std::max(a.lifetime.first, b.lifetime.first);
      const int64_t byte = std::max(a_begin, b_begin);
      if (node <= std::min(a.lifetime.last, b.lifetime.last) &&
          byte < std::min(a_begin + a.size, b_begin + b.size)) {
        return absl::InternalError(absl::StrCat("buffers ", j, " and ", i,
                                                " share byte ", byte,
                                                " at node ", node));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace tenon::planner
