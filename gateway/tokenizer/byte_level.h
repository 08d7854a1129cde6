// The alphabet of byte-level tokenizers, which has one visible character for
// each of the 256 bytes.

#ifndef TENON_GATEWAY_TOKENIZER_BYTE_LEVEL_H_
#define TENON_GATEWAY_TOKENIZER_BYTE_LEVEL_H_

#include <string>
#include <string_view>

namespace tenon::gateway {

std::string ToByteLevel(std::string_view bytes);

// `token` is valid UTF-8. If it has a character outside the alphabet, as added
// tokens may, it stands for itself.
std::string FromByteLevel(std::string_view token);

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TOKENIZER_BYTE_LEVEL_H_
