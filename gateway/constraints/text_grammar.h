// Grammars for replies that are not JSON.

#ifndef TENON_GATEWAY_CONSTRAINTS_TEXT_GRAMMAR_H_
#define TENON_GATEWAY_CONSTRAINTS_TEXT_GRAMMAR_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "gateway/constraints/ebnf.h"

namespace tenon::gateway {

// Each returns an expression, and fails, as AddSchema does. Texts are valid
// UTF-8, and the whole reply must match.
absl::StatusOr<std::string> AddRegex(std::string_view pattern,
                                     std::string_view path, Grammar& grammar);
absl::StatusOr<std::string> AddChoices(
    const std::vector<std::string_view>& choices, std::string_view path,
    Grammar& grammar);

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_CONSTRAINTS_TEXT_GRAMMAR_H_
