// What the loaders of tokenizer.json's components share.

#ifndef TENON_GATEWAY_TOKENIZER_COMPONENT_H_
#define TENON_GATEWAY_TOKENIZER_COMPONENT_H_

#include <string_view>

#include "absl/status/status.h"
#include "gateway/text/json_field.h"
#include "gateway/text/utf8.h"

namespace tenon::gateway {

// Tables are indexed by id, so a damaged file must not be able to size them.
inline constexpr int kMaxTokenId = (1 << 24) - 1;

// The error for a `field` that names something which is not implemented.
inline absl::Status Unsupported(JsonField field, std::string_view supported) {
  return field.Invalid("is ", Quote(field.String().value_or("")),
                       ", which is not supported (supported: ", supported, ")");
}

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TOKENIZER_COMPONENT_H_
