#include "gateway/openai/choice_writer.h"

#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gateway/text/json_writer.h"
#include "gateway/text/utf8.h"

namespace tenon::gateway::openai {

std::string& NextElement(std::string& list) {
  if (!list.empty()) list += ',';
  return list;
}

std::string JsonArray(std::span<const int32_t> numbers) {
  return absl::StrCat("[", absl::StrJoin(numbers, ","), "]");
}

std::string_view TokenBytes(int32_t id, const Tokenizer* tokenizer) {
  return tokenizer != nullptr ? tokenizer->Bytes(id) : "";
}

void AppendTokenName(int32_t id, std::string_view bytes, std::string& json) {
  if (bytes.empty()) {
    absl::StrAppend(&json, "\"token_id:", id, "\"");
  } else if (IsValidUtf8(bytes)) {
    AppendJsonString(bytes, json);
  } else {
    json += "\"bytes:";
    for (const uint8_t byte : bytes) {
      absl::StrAppend(&json, R"(\\x)", absl::Hex(byte, absl::kZeroPad2));
    }
    json += '"';
  }
}

void AppendLogprob(float logprob, std::string& json) {
  // What OpenAI reports for a token that is impossible; JSON has no infinity.
  constexpr double kImpossible = -9999;
  AppendJsonNumber(std::isfinite(logprob) ? logprob : kImpossible, json);
}

std::string_view FinishJson(FinishReason finish) {
  if (finish == FinishReason::kNone) return "null";
  return finish == FinishReason::kStop ? R"("stop")" : R"("length")";
}

std::string RandomId() {
  thread_local absl::BitGen random;
  return absl::StrCat(absl::Hex(random(), absl::kZeroPad16),
                      absl::Hex(random(), absl::kZeroPad16));
}

}  // namespace tenon::gateway::openai
