#include "gateway/constraints/numbers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "gateway/constraints/regex.h"

namespace tenon::gateway {
namespace {

using enum Language;
using Bound = NumberRange::Bound;

// From here on a double has no fraction, and cannot hold every integer.
constexpr Bound kLargeNumber = 0x1p53L;
constexpr Bound kTooManyDigits = 1e19L;
constexpr int kMaxDecimals = 17;
constexpr int64_t kMaxDivisor = int64_t{1} << 31;

// Fractions and multiples are short enough to be read without passing a bound.
constexpr std::string_view kInteger = R"(0|[1-9]\d{0,18})";
constexpr std::string_view kShortInteger = R"((0|[1-9]\d{0,13}))";

Language Regex(std::string_view pattern, Languages& languages) {
  return MatchRegex(pattern, languages).value();
}

// Rounding keeps order, so a text that is at least the shortest spelling of a
// double is read as at least that double.
std::string Decimal(Bound magnitude) {
  if (magnitude >= kLargeNumber) return absl::StrFormat("%.0f", magnitude);
  std::array<char, 400> text;
  const auto end = std::to_chars(text.data(), text.data() + text.size(),
                                 static_cast<double>(std::abs(magnitude)),
                                 std::chars_format::fixed);
  return {text.data(), end.ptr};
}

// Tells of a well-formed decimal without a sign whether it is at least, or at
// most, `magnitude`.
Language Compare(Bound magnitude, bool at_least, Languages& languages) {
  if (magnitude >= kTooManyDigits) return at_least ? kNothing : kAnything;
  if (at_least && magnitude <= 0) return kAnything;
  std::string bound = Decimal(magnitude);
  const size_t whole_digits = std::min(bound.find('.'), bound.size());
  if (bound.size() > whole_digits + 1 + kMaxDecimals) {
    bound.resize(whole_digits + 1 + kMaxDecimals);
    bound += '1';  // Stands for the digits that were cut.
  }
  // With as many whole digits, the first digit that differs decides.
  Language by_digits = at_least ? kAnything : Regex(R"(\.?0*)", languages);
  for (const char c : std::views::reverse(bound)) {
    CharSet decisive = {{at_least ? c + 1 : '0', at_least ? '9' : c - 1}};
    by_digits =
        languages.Or({languages.Step(CharSet::Of(c), by_digits),
                      c == '.' ? kNothing : languages.Step(decisive, kAnything),
                      at_least ? kNothing : kEmptyText});
  }
  const auto with_digits = [&](size_t count) {
    Language text = kAnything;
    for (; count > 0; --count) text = languages.Step({{'0', '9'}}, text);
    return text;
  };
  const Language longer = with_digits(whole_digits + 1);
  const Language not_shorter = with_digits(whole_digits);
  return at_least
             ? languages.Or({longer, languages.And({not_shorter, by_digits})})
             : languages.Or(
                   {languages.Not(not_shorter),
                    languages.And({languages.Not(longer), by_digits})});
}

// Texts whose digits, read without the point, are a multiple of `modulus`.
Language Multiples(int64_t modulus, Languages& languages) {
  std::string zeros;
  for (; modulus % 10 == 0; modulus /= 10) zeros += '0';
  if (!languages.budget().Spend(modulus * 100)) return kNothing;
  std::vector<Language> by_remainder(modulus);
  for (Language& language : by_remainder) language = languages.Declare();
  for (int64_t remainder = 0; remainder < modulus; ++remainder) {
    std::vector<Language> parts = {
        remainder == 0 ? languages.Literal(zeros) : kNothing,
        languages.Literal(".", by_remainder[remainder])};
    for (int digit = 0; digit < 10; ++digit) {
      parts.push_back(
          languages.Step(CharSet::Of('0' + digit),
                         by_remainder[(remainder * 10 + digit) % modulus]));
    }
    languages.Define(by_remainder[remainder], languages.Or(parts));
  }
  return languages.Or({languages.Literal("0"), by_remainder[0]});
}

Language Magnitudes(const NumberRange& range, bool only_integers,
                    Languages& languages) {
  if (range.divisor != 0) {
    const int64_t common = std::gcd(range.divisor, NumberRange::kDivisorScale);
    int64_t modulus = range.divisor / common;
    std::string fraction;
    // A half takes one decimal, a quarter two, and so on.
    for (int64_t parts = NumberRange::kDivisorScale / common;
         parts > 1 && !only_integers; parts /= 2) {
      modulus *= 5;
      fraction += fraction.empty() ? R"(\.\d)" : R"(\d)";
    }
    return languages.And(
        {Regex(absl::StrCat(kShortInteger, fraction), languages),
         Multiples(modulus, languages)});
  }
  if (only_integers) return Regex(kInteger, languages);
  return Regex(absl::StrCat(kInteger, "|", kShortInteger, R"(\.\d{1,)",
                            kMaxDecimals, "}"),
               languages);
}

// Magnitudes with an exponent, which can be judged only by their sign.
Language Scientific(Bound min, Bound max, Languages& languages) {
  if (!std::isinf(max) || min > NumberRange::Above(0)) return kNothing;
  return Regex(
      absl::StrCat(R"([1-9](\.\d{1,)", kMaxDecimals, R"(})?[eE][+-]?\d\d?)"),
      languages);
}

}  // namespace

Bound NumberRange::Above(Bound bound) {
  if (std::abs(bound) >= kLargeNumber) return bound + 1;
  return std::nextafter(static_cast<double>(bound), HUGE_VAL);
}

void NumberRange::Narrow(const NumberRange& other) {
  min = std::max(min, other.min);
  max = std::min(max, other.max);
  if (other.divisor == 0) return;
  divisor = divisor == 0 ? other.divisor : std::lcm(divisor, other.divisor);
  if (divisor >= kMaxDivisor) {
    // Zero is a multiple of anything, and a larger divisor could overflow.
    divisor = kDivisorScale;
    Narrow({.min = 0, .max = 0});
  }
}

bool NumberRange::Contains(Bound number) const {
  return min <= number && number <= max &&
         (divisor == 0 || std::fmod(number * kDivisorScale, divisor) == 0);
}

Language NumberLanguage(const NumberRange& range, bool only_integers,
                        Languages& languages) {
  const Language magnitudes = Magnitudes(range, only_integers, languages);
  const auto between = [&](Bound min, Bound max) {
    if (max < 0 || min > max) return kNothing;
    return languages.Or(
        {languages.And({magnitudes, Compare(min, /*at_least=*/true, languages),
                        Compare(max, /*at_least=*/false, languages)}),
         only_integers || range.divisor != 0
             ? kNothing
             : Scientific(min, max, languages)});
  };
  const Language negative =
      range.min < 0 ? between(-range.max, -range.min) : kNothing;
  return languages.Or(
      {between(range.min, range.max), languages.Literal("-", negative)});
}

}  // namespace tenon::gateway
