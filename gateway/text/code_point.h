#ifndef TENON_GATEWAY_TEXT_CODE_POINT_H_
#define TENON_GATEWAY_TEXT_CODE_POINT_H_

#include <cstdint>
#include <string>

#include "utf8proc.h"

namespace tenon::gateway {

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
