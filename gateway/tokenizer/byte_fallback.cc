#include "gateway/tokenizer/byte_fallback.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace tenon::gateway {

std::optional<uint8_t> ParseByteToken(std::string_view piece) {
  if (piece.size() != 6 || !piece.starts_with("<0x") || piece[5] != '>') {
    return std::nullopt;
  }
  uint8_t byte = 0;
  if (std::from_chars(&piece[3], &piece[5], byte, 16).ptr != &piece[5]) {
    return std::nullopt;
  }
  return byte;
}

void ByteFallback::Offer(std::string_view piece, int32_t id) {
  if (const auto byte = ParseByteToken(piece)) ids_[*byte] = id;
}

bool ByteFallback::Spell(std::string_view bytes,
                         std::vector<int32_t>& ids) const {
  const auto has_token = [&](uint8_t byte) { return ids_[byte].has_value(); };
  if (!std::ranges::all_of(bytes, has_token)) return false;
  for (const uint8_t byte : bytes) ids.push_back(*ids_[byte]);
  return true;
}

}  // namespace tenon::gateway
