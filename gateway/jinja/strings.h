// Python's operations on strings, for valid UTF-8.

#ifndef TENON_GATEWAY_JINJA_STRINGS_H_
#define TENON_GATEWAY_JINJA_STRINGS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gateway/jinja/value.h"

namespace tenon::gateway::jinja {

int32_t CodePoint(std::string_view character);
bool IsSpace(std::string_view character);
bool IsPrintable(int32_t code_point);

// Like std::string_view::find, but in linear time.
size_t Find(std::string_view text, std::string_view part, size_t from = 0);

// Without `characters`, these strip white space.
using CharacterSet = std::optional<std::string_view>;
std::string_view StripLeft(std::string_view text, CharacterSet characters = {});
std::string_view StripRight(std::string_view text,
                            CharacterSet characters = {});
std::string_view Strip(std::string_view text, CharacterSet characters = {});

// A negative limit is none. Without a separator, splits at runs of white space.
std::vector<Value> Split(std::string_view text,
                         std::optional<std::string_view> separator,
                         int64_t limit);
std::vector<Value> SplitLines(std::string_view text, bool keep_ends);
std::string Replace(std::string_view text, std::string_view old,
                    std::string_view replacement, int64_t limit);
std::string Reverse(std::string_view text);
std::string Repeat(std::string_view text, int64_t times);
std::string EscapeHtml(std::string_view text);

enum class Case {
  kLower,
  kUpper,
  kCapitalized,
  kTitle,        // As str.title(): a word is a run of letters.
  kTitleFilter,  // As the filter: a word follows a space, a dash or a bracket.
};
std::string ChangeCase(std::string_view text, Case target);

}  // namespace tenon::gateway::jinja

#endif  // TENON_GATEWAY_JINJA_STRINGS_H_
