// The tokens <0x00> to <0xFF>, with which a SentencePiece vocabulary spells
// characters that it lacks.

#ifndef TENON_GATEWAY_TOKENIZER_BYTE_FALLBACK_H_
#define TENON_GATEWAY_TOKENIZER_BYTE_FALLBACK_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace tenon::gateway {

// The byte that `piece` stands for, if it is such a token.
std::optional<uint8_t> ParseByteToken(std::string_view piece);

class ByteFallback {
 public:
  // Keeps the token if it stands for a byte.
  void Offer(std::string_view piece, int32_t id);

  // Appends a token for each byte, or nothing and returns false if one has
  // none.
  bool Spell(std::string_view bytes, std::vector<int32_t>& ids) const;

 private:
  std::array<std::optional<int32_t>, 256> ids_;
};

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TOKENIZER_BYTE_FALLBACK_H_
