#include "gateway/openai/chat_response.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "gateway/openai/choice_writer.h"
#include "gateway/text/json_writer.h"

namespace tenon::gateway::openai {
namespace {

// Writes a token's object, but for its closing brace.
void OpenToken(int32_t id, float logprob, const Tokenizer* tokenizer,
               std::string& json) {
  const std::string_view bytes = TokenBytes(id, tokenizer);
  json += R"({"token":)";
  AppendTokenName(id, bytes, json);
  json += R"(,"logprob":)";
  AppendLogprob(logprob, json);
  json += R"(,"bytes":[)";
  for (size_t i = 0; i < bytes.size(); ++i) {
    absl::StrAppend(&json, i > 0 ? "," : "",
                    int{static_cast<uint8_t>(bytes[i])});
  }
  json += ']';
}

void AppendLogprobs(int32_t token, const Logprobs& logprobs,
                    const Tokenizer* tokenizer, std::string& json) {
  OpenToken(token, logprobs.logprob, tokenizer, json);
  json += R"(,"top_logprobs":[)";
  for (size_t i = 0; i < logprobs.top_tokens.size(); ++i) {
    if (i > 0) json += ',';
    OpenToken(logprobs.top_tokens[i], logprobs.top_logprobs[i], tokenizer,
              json);
    json += '}';
  }
  json += "]}";
}

class MessageWriter : public ChoiceWriter {
 public:
  MessageWriter(int index, const ChoiceFormat& format, bool stream)
      : index_(index), format_(format), stream_(stream) {}

  void Add(const Delta& delta) override {
    parts_.content += delta.text;
    finish_ = delta.finish;
    if (!delta.token) return;
    if (format_.token_ids) {
      absl::StrAppend(&NextElement(parts_.token_ids), *delta.token);
    }
    if (format_.logprobs) {
      AppendLogprobs(*delta.token, delta.logprobs, format_.tokenizer,
                     NextElement(parts_.logprobs));
    }
  }

  size_t size_in_bytes() const override {
    return parts_.content.size() + parts_.token_ids.size() +
           parts_.logprobs.size();
  }

  void MoveTo(std::string& json) override {
    const Parts parts = std::exchange(parts_, {});
    absl::StrAppend(&json, R"({"index":)", index_,
                    stream_ ? R"(,"delta":{)" : R"(,"message":{)");
    if (!std::exchange(introduced_, true)) json += R"("role":"assistant",)";
    json += R"("content":)";
    AppendJsonString(parts.content, json);
    if (format_.logprobs) {
      absl::StrAppend(&json, R"(},"logprobs":{"content":[)", parts.logprobs,
                      "]}");
    } else {
      json += R"(},"logprobs":null)";
    }
    if (format_.token_ids) {
      absl::StrAppend(&json, R"(,"token_ids":[)", parts.token_ids, "]");
    }
    absl::StrAppend(&json, R"(,"finish_reason":)", FinishJson(finish_), "}");
  }

 private:
  struct Parts {
    std::string content;
    // The insides of JSON arrays.
    std::string token_ids;
    std::string logprobs;
  };

  const int index_;
  const ChoiceFormat format_;
  const bool stream_;
  bool introduced_ = false;
  Parts parts_;
  FinishReason finish_ = FinishReason::kNone;
};

}  // namespace

ResponseLayout LayOutChat(const GenerationRequest& request,
                          const Generation& generation) {
  ResponseLayout layout{
      .id_prefix = "chatcmpl",
      .object = request.stream ? "chat.completion.chunk" : "chat.completion",
      // OpenAI's stream helper counts twice the log-probabilities in the first
      // chunk of any choice but the first.
      .opens_choices = true};
  if (request.return_token_ids) {
    layout.first_members =
        absl::StrCat(R"(,"prompt_token_ids":)",
                     JsonArray(generation.message.requests(0).prompt()));
  }
  const ChoiceFormat format{.logprobs = request.spec.top_logprobs.has_value(),
                            .token_ids = request.return_token_ids,
                            .tokenizer = generation.decoding.tokenizer};
  for (int i = 0; i < generation.n; ++i) {
    layout.choices.push_back(
        std::make_unique<MessageWriter>(i, format, request.stream));
  }
  return layout;
}

}  // namespace tenon::gateway::openai
