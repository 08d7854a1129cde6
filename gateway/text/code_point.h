#ifndef TENON_GATEWAY_TEXT_CODE_POINT_H_
#define TENON_GATEWAY_TEXT_CODE_POINT_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "utf8proc.h"

namespace tenon::gateway {

// Removes the first character of the non-empty `text` and returns it.
inline int32_t TakeCodePoint(std::string_view& text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  const int length = lead < 0x80 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  int32_t point = length == 1 ? lead : lead & (0x7F >> length);
  for (int i = 1; i < length; ++i) point = point << 6 | (text[i] & 0x3F);
  text.remove_prefix(length);
  return point;
}

// Appends the UTF-8 of a Unicode scalar value.
inline void AppendCodePoint(int32_t point, std::string& text) {
  if (point < 0x80) {
    text += static_cast<char>(point);
    return;
  }
  uint8_t bytes[4];
  const auto length = utf8proc_encode_char(point, bytes);
  text.append(reinterpret_cast<const char*>(bytes), length);
}

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TEXT_CODE_POINT_H_
