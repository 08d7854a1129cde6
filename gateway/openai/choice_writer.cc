#include "gateway/openai/choice_writer.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "gateway/text/json_writer.h"
#include "gateway/text/utf8.h"

namespace tenon::gateway::openai {
namespace {

// What OpenAI reports for a token that is impossible; JSON has no infinity.
constexpr double kImpossibleLogprob = -9999;

std::string& NextElement(std::string& list) {
  if (!list.empty()) list += ',';
  return list;
}

// Names are keys of "top_logprobs", so parts of characters must not all become
// U+FFFD.
void AppendTokenName(int32_t id, const Tokenizer* tokenizer,
                     std::string& json) {
  const std::string_view bytes = tokenizer ? tokenizer->Bytes(id) : "";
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
  AppendJsonNumber(std::isfinite(logprob) ? logprob : kImpossibleLogprob, json);
}

std::string_view FinishJson(FinishReason finish) {
  if (finish == FinishReason::kNone) return "null";
  return finish == FinishReason::kStop ? R"("stop")" : R"("length")";
}

}  // namespace

void ChoiceWriter::Add(const Delta& delta, const ChoiceFormat& format) {
  text_ += delta.text;
  finish_ = delta.finish;
  if (!delta.token) return;
  if (format.token_ids) absl::StrAppend(&NextElement(token_ids_), *delta.token);
  if (format.logprobs) AddLogprobs(delta, format.tokenizer);
}

void ChoiceWriter::AddLogprobs(const Delta& delta, const Tokenizer* tokenizer) {
  const Logprobs& logprobs = delta.logprobs;
  AppendTokenName(*delta.token, tokenizer, NextElement(tokens_));
  AppendLogprob(logprobs.logprob, NextElement(token_logprobs_));
  absl::StrAppend(&NextElement(text_offsets_), delta.text_offset);

  const auto add_alternative = [&](int32_t token, float logprob) {
    AppendTokenName(token, tokenizer, top_logprobs_);
    top_logprobs_ += ':';
    AppendLogprob(logprob, top_logprobs_);
    top_logprobs_ += ',';
  };
  NextElement(top_logprobs_) += '{';
  for (size_t i = 0; i < logprobs.top_tokens.size(); ++i) {
    add_alternative(logprobs.top_tokens[i], logprobs.top_logprobs[i]);
  }
  // The sampled token is always listed.
  if (std::ranges::count(logprobs.top_tokens, *delta.token) == 0) {
    add_alternative(*delta.token, logprobs.logprob);
  }
  top_logprobs_.back() = '}';
}

size_t ChoiceWriter::size_in_bytes() const {
  return text_.size() + token_ids_.size() + tokens_.size() +
         token_logprobs_.size() + top_logprobs_.size() + text_offsets_.size();
}

void ChoiceWriter::MoveTo(std::string& json, int index,
                          std::string_view prompt_ids,
                          const ChoiceFormat& format) {
  absl::StrAppend(&json, R"({"index":)", index, R"(,"text":)");
  AppendJsonString(text_, json);
  text_.clear();
  if (format.logprobs) {
    absl::StrAppend(&json, R"(,"logprobs":{"tokens":[)", tokens_,
                    R"(],"token_logprobs":[)", token_logprobs_,
                    R"(],"top_logprobs":[)", top_logprobs_,
                    R"(],"text_offset":[)", text_offsets_, "]}");
    tokens_.clear();
    token_logprobs_.clear();
    top_logprobs_.clear();
    text_offsets_.clear();
  } else {
    json += R"(,"logprobs":null)";
  }
  if (format.token_ids) {
    absl::StrAppend(&json, R"(,"token_ids":[)", token_ids_, "]");
    token_ids_.clear();
  }
  if (!prompt_ids.empty()) {
    absl::StrAppend(&json, R"(,"prompt_token_ids":)", prompt_ids);
  }
  absl::StrAppend(&json, R"(,"finish_reason":)", FinishJson(finish_), "}");
}

}  // namespace tenon::gateway::openai
