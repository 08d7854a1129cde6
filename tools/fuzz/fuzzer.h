// What a fuzzer defines, and the inputs that it can expect.

#ifndef TENON_TOOLS_FUZZ_FUZZER_H_
#define TENON_TOOLS_FUZZ_FUZZER_H_

#include <optional>
#include <string_view>

#include "nlohmann/json.hpp"

namespace tenon {

// Tries one input, and crashes if the code under test misbehaves.
void Fuzz(std::string_view input);

// The input as a JSON object, if it is one. Such inputs are mostly mutated as
// trees, so a fuzzer can use one to describe a file or a request.
std::optional<nlohmann::json> AsJsonObject(std::string_view input);

}  // namespace tenon

#endif  // TENON_TOOLS_FUZZ_FUZZER_H_
