#include "gateway/text/utf8.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace tenon::gateway {
namespace {

constexpr std::string_view kReplacementCharacter = "\uFFFD";

// How long the character is that starts with `lead`; 0 if none does.
size_t CharacterLength(uint8_t lead) {
  if (lead < 0x80) return 1;
  if (lead < 0xC2) return 0;
  if (lead < 0xE0) return 2;
  if (lead < 0xF0) return 3;
  return lead < 0xF5 ? 4 : 0;
}

// The second byte is what rules out overlong forms, surrogates and values past
// U+10FFFF.
bool Continues(std::string_view start, char next) {
  if (!IsContinuationByte(next)) return false;
  if (start.size() > 1) return true;
  const auto second = static_cast<uint8_t>(next);
  switch (static_cast<uint8_t>(start[0])) {
    case 0xE0:
      return second >= 0xA0;
    case 0xED:
      return second < 0xA0;
    case 0xF0:
      return second >= 0x90;
    case 0xF4:
      return second < 0x90;
    default:
      return true;
  }
}

}  // namespace

std::string_view CharacterAt(std::string_view text, size_t position) {
  if (position >= text.size()) return {};
  return text.substr(position, CharacterLength(text[position]));
}

std::string_view CharacterBefore(std::string_view text, size_t position) {
  if (position == 0) return {};
  size_t start = position - 1;
  while (start > 0 && IsContinuationByte(text[start])) --start;
  return text.substr(start, position - start);
}

size_t CountCharacters(std::string_view text) {
  return text.size() - std::ranges::count_if(text, IsContinuationByte);
}

bool IsValidUtf8(std::string_view bytes) {
  for (size_t start = 0; start < bytes.size();) {
    const size_t length = CharacterLength(bytes[start]);
    if (length == 0 || length > bytes.size() - start) return false;
    for (size_t i = 1; i < length; ++i) {
      if (!Continues(bytes.substr(start, i), bytes[start + i])) return false;
    }
    start += length;
  }
  return true;
}

std::string ToValidUtf8(std::string_view bytes) {
  std::string text;
  Utf8Stream stream;
  stream.Append(bytes, text);
  stream.Finish(text);
  return text;
}

std::string Quote(std::string_view bytes) {
  constexpr size_t kMaxBytes = 100;
  std::string text = "'";
  Utf8Stream stream;
  stream.Append(bytes.substr(0, kMaxBytes), text);
  if (bytes.size() > kMaxBytes) return text + "...'";
  stream.Finish(text);
  return text + "'";
}

void Utf8Stream::Append(std::string_view bytes, std::string& text) {
  for (const char byte : bytes) {
    if (!incomplete_.empty()) {
      if (Continues(incomplete_, byte)) {
        incomplete_ += byte;
        if (incomplete_.size() == CharacterLength(incomplete_[0])) {
          text += incomplete_;
          incomplete_.clear();
        }
        continue;
      }
      Finish(text);
    }
    const size_t length = CharacterLength(byte);
    if (length == 0) {
      text += kReplacementCharacter;
    } else {
      (length == 1 ? text : incomplete_) += byte;
    }
  }
}

void Utf8Stream::Finish(std::string& text) {
  if (!incomplete_.empty()) text += kReplacementCharacter;
  incomplete_.clear();
}

}  // namespace tenon::gateway
