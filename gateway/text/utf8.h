#ifndef TENON_GATEWAY_TEXT_UTF8_H_
#define TENON_GATEWAY_TEXT_UTF8_H_

#include <cstddef>
#include <string>
#include <string_view>

namespace tenon::gateway {

inline bool IsContinuationByte(char byte) { return (byte & 0xC0) == 0x80; }

// The character of valid UTF-8 that starts at, or ends at, `position`. Empty at
// the edge of the text.
std::string_view CharacterAt(std::string_view text, size_t position);
std::string_view CharacterBefore(std::string_view text, size_t position);

size_t CountCharacters(std::string_view text);

bool IsValidUtf8(std::string_view bytes);

// Replaces each maximal ill-formed subpart with U+FFFD, as section 3.9 of the
// Unicode Standard recommends.
std::string ToValidUtf8(std::string_view bytes);

// The start of someone's text in quotes, as valid UTF-8, for an error message.
std::string Quote(std::string_view bytes);

// ToValidUtf8 for bytes that arrive in pieces. Wherever they are cut, the
// output joins to the same text.
class Utf8Stream {
 public:
  // Holds back a character that later bytes could still complete.
  void Append(std::string_view bytes, std::string& text);
  void Finish(std::string& text);

 private:
  std::string incomplete_;
};

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TEXT_UTF8_H_
