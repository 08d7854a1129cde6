#ifndef TENON_BENCHMARKS_BENCH_PRINTABLE_H_
#define TENON_BENCHMARKS_BENCH_PRINTABLE_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"

namespace tenon::bench {

// The start of a server's or a user's text, on one line and without the control
// characters that would steer a terminal.
inline std::string Printable(std::string_view text) {
  constexpr size_t kMaxBytes = 300;
  std::string result(text.substr(0, kMaxBytes));
  for (char& c : result) {
    if (absl::ascii_iscntrl(c)) c = ' ';
  }
  if (text.size() > kMaxBytes) result += "...";
  return result;
}

}  // namespace tenon::bench

#endif  // TENON_BENCHMARKS_BENCH_PRINTABLE_H_
