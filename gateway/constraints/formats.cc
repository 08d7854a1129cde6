#include "gateway/constraints/formats.h"

#include <optional>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "gateway/constraints/regex.h"

namespace tenon::gateway {
namespace {

// They say what a string is for, and any string will do.
constexpr std::string_view kFreeFormats[] = {"binary", "password", "path"};

constexpr std::string_view kDate =
    R"(([1-9]\d{3}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30))"
    R"(|(0[13578]|1[02])-31))"
    // Leap days.
    R"(|([1-9]\d(0[48]|[2468][048]|[13579][26])|([2468][048]|[13579][26])00))"
    R"(-02-29))";
constexpr std::string_view kTime =
    R"(([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?)"
    R"((Z|[+-]([01]\d|2[0-3]):[0-5]\d))";
constexpr std::string_view kOctet = R"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))";
constexpr std::string_view kHost = R"([a-z\d]+([.-][a-z\d]+)*\.[a-z]{2,})";

// RFC 3339, appendix A: no unit may be skipped between two that are given.
std::string Duration() {
  const std::string time = absl::StrFormat(
      "T(%1$sH(%1$sM(%1$sS)?)?|%1$sM(%1$sS)?|%1$sS)", R"(\d{1,4})");
  return absl::StrFormat(
      "P((%1$sY(%1$sM(%1$sD)?)?|%1$sM(%1$sD)?|%1$sD)(%2$s)?|%2$s|%1$sW)",
      R"(\d{1,4})", time);
}

std::string Ipv6() {
  constexpr std::string_view kGroup = R"([\da-f]{1,4})";
  const auto groups = [&](int min, int max) -> std::string {
    if (max == 0) return "";
    return absl::StrFormat("(%1$s(:%1$s){%2$d,%3$d})%4$s", kGroup,
                           min > 0 ? min - 1 : 0, max - 1, min > 0 ? "" : "?");
  };
  std::string pattern = groups(8, 8);
  for (int before = 0; before < 8; ++before) {
    absl::StrAppend(&pattern, "|", groups(before, before),
                    "::", groups(0, 7 - before));
  }
  return pattern;
}

std::string Uuid(std::string_view version, std::string_view variant) {
  return absl::StrFormat("%1$s{8}-%1$s{4}-%2$s%1$s{3}-%3$s%1$s{3}-%1$s{12}",
                         R"([\da-f])", version, variant);
}

std::optional<std::string> Pattern(std::string_view format) {
  if (format == "date") return std::string(kDate);
  if (format == "time") return std::string(kTime);
  if (format == "date-time") return absl::StrCat(kDate, "T", kTime);
  if (format == "duration") return Duration();
  if (format == "uuid") return Uuid(R"([\da-f])", R"([\da-f])");
  if (format.size() == 5 && format >= "uuid1" && format <= "uuid8") {
    return Uuid(format.substr(4), "[89ab]");
  }
  if (format == "ipv4") return absl::StrCat(kOctet, R"((\.)", kOctet, "){3}");
  if (format == "ipv6") return Ipv6();
  if (format == "hostname") return absl::StrCat("(?=.{0,63}$)", kHost);
  if (format == "email") return absl::StrCat(R"(\w+([.+-]\w+)*@)", kHost);
  if (format == "uri" || format == "uri-reference") {
    constexpr std::string_view kRest =
        R"(([\w!$&'()*+,./:;=?@~-]|%[\dA-F]{2})*)";
    return absl::StrCat("https?://", kHost, R"((:[1-9]\d{0,3})?([/?])", kRest,
                        "(#", kRest, ")?)?");
  }
  return std::nullopt;
}

}  // namespace

std::optional<Language> FormatLanguage(std::string_view format,
                                       Languages& languages) {
  for (const std::string_view free : kFreeFormats) {
    if (format == free) return Language::kAnything;
  }
  const std::optional<std::string> pattern = Pattern(format);
  if (!pattern) return std::nullopt;
  return languages.Named(
      *pattern, [&] { return MatchRegex(*pattern, languages).value(); });
}

}  // namespace tenon::gateway
