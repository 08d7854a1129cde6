#include "gateway/tokenizer/byte_level.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace tenon::gateway {
namespace {

constexpr int kAlphabetEnd = 0x144;

struct Alphabet {
  std::array<uint16_t, 256> code_point_of_byte;
  std::array<int16_t, kAlphabetEnd> byte_of_code_point;  // -1 for none.
};

// Visible Latin-1 characters stand for themselves. The other bytes take the
// code points from U+0100 on, in order.
constexpr Alphabet kAlphabet = [] {
  Alphabet alphabet = {};
  alphabet.byte_of_code_point.fill(-1);
  int next_spare = 0x100;
  for (int byte = 0; byte < 256; ++byte) {
    const bool visible =
        (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    const int code_point = visible ? byte : next_spare++;
    alphabet.code_point_of_byte[byte] = code_point;
    alphabet.byte_of_code_point[code_point] = byte;
  }
  return alphabet;
}();

}  // namespace

std::string ToByteLevel(std::string_view bytes) {
  std::string text;
  for (const uint8_t byte : bytes) {
    const int code_point = kAlphabet.code_point_of_byte[byte];
    if (code_point < 0x80) {
      text += static_cast<char>(code_point);
    } else {
      text += static_cast<char>(0xC0 | code_point >> 6);
      text += static_cast<char>(0x80 | (code_point & 0x3F));
    }
  }
  return text;
}

std::string FromByteLevel(std::string_view token) {
  std::string bytes;
  for (size_t i = 0; i < token.size(); ++i) {
    int code_point = static_cast<uint8_t>(token[i]);
    if (code_point >= 0xE0) return std::string(token);
    if (code_point >= 0x80) {
      code_point = (code_point & 0x1F) << 6 | (token[++i] & 0x3F);
    }
    if (code_point >= kAlphabetEnd ||
        kAlphabet.byte_of_code_point[code_point] < 0) {
      return std::string(token);
    }
    bytes += static_cast<char>(kAlphabet.byte_of_code_point[code_point]);
  }
  return bytes;
}

}  // namespace tenon::gateway
