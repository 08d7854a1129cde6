// Appends JSON values to a string. Building a tree for each streamed token
// would cost more than the rest of its handling.

#ifndef TENON_GATEWAY_TEXT_JSON_WRITER_H_
#define TENON_GATEWAY_TEXT_JSON_WRITER_H_

#include <string>
#include <string_view>

namespace tenon::gateway {

// `text` must be valid UTF-8. The result has no line break in it.
void AppendJsonString(std::string_view text, std::string& json);

// Writes the finite `value` so that parsing gives the same bits.
void AppendJsonNumber(double value, std::string& json);

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TEXT_JSON_WRITER_H_
