#ifndef TENON_GATEWAY_CONSTRAINTS_NUMBERS_H_
#define TENON_GATEWAY_CONSTRAINTS_NUMBERS_H_

#include <cstdint>
#include <limits>

#include "gateway/constraints/languages.h"

namespace tenon::gateway {

// The numbers that a schema allows.
struct NumberRange {
  // Wide enough for any 64-bit integer and any double.
  using Bound = long double;

  // A divisor is counted in sixteenths. Validators divide in binary floating
  // point, where 0.07 is no multiple of 0.01.
  static constexpr int kDivisorScale = 16;

  // The next number up or down that a reader of JSON can tell from `bound`.
  static Bound Above(Bound bound);
  static Bound Below(Bound bound) { return -Above(-bound); }

  void Narrow(const NumberRange& other);
  bool Contains(Bound number) const;

  Bound min = -std::numeric_limits<Bound>::infinity();
  Bound max = std::numeric_limits<Bound>::infinity();
  int64_t divisor = 0;  // 0 for none.
};

// Numbers of `range` as JSON writes them, with a bounded number of digits.
Language NumberLanguage(const NumberRange& range, bool only_integers,
                        Languages& languages);

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_CONSTRAINTS_NUMBERS_H_
