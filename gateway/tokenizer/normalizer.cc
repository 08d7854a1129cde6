#include "gateway/tokenizer/normalizer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "common/status.h"
#include "gateway/tokenizer/component.h"
#include "gateway/tokenizer/sequence.h"
#include "utf8proc.h"

namespace tenon::gateway {
namespace {

int CombiningClass(int32_t code_point) {
  return utf8proc_get_property(code_point)->combining_class;
}

// utf8proc_map does all of this, but sorts marks in quadratic time.
void AppendComposed(std::string_view text, std::string& composed) {
  constexpr auto kOptions =
      static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE);
  std::vector<int32_t> points;
  while (!text.empty()) {
    int32_t point = 0;
    text.remove_prefix(utf8proc_iterate(
        reinterpret_cast<const uint8_t*>(text.data()), text.size(), &point));
    int32_t parts[8];  // No canonical decomposition has more than 4.
    const auto count = utf8proc_decompose_char(point, parts, std::size(parts),
                                               kOptions, nullptr);
    points.insert(points.end(), parts, parts + count);
  }
  for (auto run = points.begin(); run != points.end();) {
    run = std::find_if(run, points.end(), CombiningClass);
    const auto run_end = std::find_if_not(run, points.end(), CombiningClass);
    if (run_end - run > 1) {
      std::ranges::stable_sort(run, run_end, {}, CombiningClass);
    }
    run = run_end;
  }
  points.resize(
      utf8proc_normalize_utf32(points.data(), points.size(), kOptions));
  for (const int32_t point : points) {
    uint8_t bytes[4];
    composed.append(bytes, bytes + utf8proc_encode_char(point, bytes));
  }
}

// Nothing combines with an ASCII character that follows it, so each stretch of
// other characters is normalized alone, with the one character before it.
void NormalizeNfc(std::string& text) {
  std::string composed;
  composed.reserve(text.size());
  for (auto rest = text.begin(); rest != text.end();) {
    auto begin = std::find_if_not(rest, text.end(), absl::ascii_isascii);
    const auto end = std::find_if(begin, text.end(), absl::ascii_isascii);
    if (begin != rest) --begin;
    composed.append(rest, begin);
    AppendComposed({begin, end}, composed);
    rest = end;
  }
  text = std::move(composed);
}

absl::StatusOr<Normalizer> LoadStep(JsonField config) {
  TENON_ASSIGN_OR_RETURN(const std::string_view type, config["type"].String());
  if (type == "NFC") return NormalizeNfc;
  return Unsupported(config["type"], "NFC, Sequence");
}

}  // namespace

absl::StatusOr<Normalizer> LoadNormalizer(JsonField config) {
  TENON_ASSIGN_OR_RETURN(const std::vector<JsonField> fields,
                         ListSteps(config, "normalizers"));
  std::vector<Normalizer> steps;
  for (const JsonField& field : fields) {
    TENON_ASSIGN_OR_RETURN(steps.emplace_back(), LoadStep(field));
  }
  return [steps = std::move(steps)](std::string& text) {
    for (const Normalizer& step : steps) step(text);
  };
}

}  // namespace tenon::gateway
