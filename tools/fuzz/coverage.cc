// Turns GCC's coverage calls into the counters that libFuzzer reads, since it
// understands only Clang's. Without libFuzzer they count for nobody.

#include <cstddef>
#include <cstdint>

namespace {

constexpr size_t kCounters = 1 << 17;

[[gnu::used, gnu::section("__libfuzzer_extra_counters")]] alignas(
    64) uint8_t counters[kCounters];

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

// libFuzzer defines the plain name only to refuse it, so the linker wraps it.
[[gnu::no_sanitize("address", "undefined")]] void
__wrap___sanitizer_cov_trace_pc() {
  const auto address = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
  ++counters[(address ^ address >> 17) % kCounters];
}

void __sanitizer_cov_trace_cmpf(float /*a*/, float /*b*/) {}
void __sanitizer_cov_trace_cmpd(double /*a*/, double /*b*/) {}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
