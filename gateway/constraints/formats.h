#ifndef TENON_GATEWAY_CONSTRAINTS_FORMATS_H_
#define TENON_GATEWAY_CONSTRAINTS_FORMATS_H_

#include <optional>
#include <string_view>

#include "gateway/constraints/languages.h"

namespace tenon::gateway {

// The usual spellings of a JSON schema's `format`, if it is a known one.
std::optional<Language> FormatLanguage(std::string_view format,
                                       Languages& languages);

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_CONSTRAINTS_FORMATS_H_
