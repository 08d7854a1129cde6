#include "gateway/openai/completion_sink.h"

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/random/random.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "common/status.h"
#include "gateway/openai/choice_writer.h"
#include "gateway/openai/errors.h"
#include "gateway/text/json_field.h"
#include "gateway/text/json_writer.h"

namespace tenon::gateway::openai {
namespace {

// What the streamed and the whole form share.
struct Completion {
  // The response object, up to its first choice.
  std::string opening;
  ChoiceFormat format;
  int n;
  // For each prompt, a JSON array, or empty if ids were not asked for.
  std::vector<std::string> prompt_ids;
  std::shared_ptr<http::Exchange> exchange;

  size_t num_choices() const { return prompt_ids.size() * n; }
};

std::string MakeOpening(std::string_view model_name) {
  thread_local absl::BitGen random;
  std::string json =
      absl::StrCat(R"({"id":"cmpl-)", absl::Hex(random(), absl::kZeroPad16),
                   absl::Hex(random(), absl::kZeroPad16),
                   R"(","object":"text_completion","created":)",
                   absl::ToUnixSeconds(absl::Now()), R"(,"model":)");
  AppendJsonString(model_name, json);
  return json + R"(,"choices":[)";
}

void AppendClosing(const Usage& usage, std::string& json) {
  absl::StrAppend(&json, R"(],"usage":{"prompt_tokens":)", usage.prompt_tokens,
                  R"(,"completion_tokens":)", usage.completion_tokens,
                  R"(,"total_tokens":)",
                  usage.prompt_tokens + usage.completion_tokens,
                  R"(,"prompt_tokens_details":{"cached_tokens":)",
                  usage.cached_tokens, "}}}");
}

class WholeSink : public GenerationSink {
 public:
  WholeSink(Completion completion, size_t max_bytes)
      : completion_(std::move(completion)),
        max_bytes_(max_bytes),
        choices_(completion_.num_choices()) {}

  absl::Status OnDelta(const Delta& delta) override {
    ChoiceWriter& choice = choices_[delta.choice];
    bytes_ -= choice.size_in_bytes();
    choice.Add(delta, completion_.format);
    bytes_ += choice.size_in_bytes();
    if (bytes_ <= max_bytes_) return absl::OkStatus();
    return BlameField(
        "stream", InvalidArgument("the response is longer than ", max_bytes_,
                                  " bytes; set 'stream' or ask for less"));
  }

  void OnEnd(const absl::StatusOr<Usage>& result) override {
    if (!result.ok()) {
      return completion_.exchange->Respond(ErrorResponse(result.status()));
    }
    http::Response response{.body = completion_.opening};
    for (size_t i = 0; i < choices_.size(); ++i) {
      if (i > 0) response.body += ',';
      choices_[i].MoveTo(response.body, i,
                         completion_.prompt_ids[i / completion_.n],
                         completion_.format);
    }
    AppendClosing(*result, response.body);
    completion_.exchange->Respond(response);
  }

 private:
  Completion completion_;
  size_t max_bytes_;
  size_t bytes_ = 0;
  std::vector<ChoiceWriter> choices_;
};

class StreamSink : public GenerationSink {
 public:
  StreamSink(Completion completion, bool include_usage)
      : completion_(std::move(completion)),
        include_usage_(include_usage),
        introduced_(completion_.num_choices()) {}

  absl::Status OnDelta(const Delta& delta) override {
    if (!std::exchange(begun_, true)) completion_.exchange->BeginStream();
    std::string_view prompt_ids;
    if (completion_.format.token_ids && !introduced_[delta.choice]) {
      introduced_[delta.choice] = true;
      prompt_ids = completion_.prompt_ids[delta.choice / completion_.n];
    }
    // One buffer for all streams stays in the processor's cache.
    thread_local std::string event;
    event = "data: ";
    event += completion_.opening;
    writer_.Add(delta, completion_.format);
    writer_.MoveTo(event, delta.choice, prompt_ids, completion_.format);
    event += include_usage_ ? "],\"usage\":null}\n\n" : "]}\n\n";
    completion_.exchange->Write(event);
    return absl::OkStatus();
  }

  void OnEnd(const absl::StatusOr<Usage>& result) override {
    http::Exchange& exchange = *completion_.exchange;
    if (!begun_) return exchange.Respond(ErrorResponse(result.status()));
    std::string events;
    if (!result.ok()) {
      events = "data: " + ErrorResponse(result.status()).body + "\n\n";
    } else if (include_usage_) {
      events = "data: " + completion_.opening;
      AppendClosing(*result, events);
      events += "\n\n";
    }
    exchange.Write(events + "data: [DONE]\n\n");
    exchange.EndStream();
  }

 private:
  Completion completion_;
  bool include_usage_;
  bool begun_ = false;
  // Which choices have had the chunk that carries their prompt.
  std::vector<bool> introduced_;
  ChoiceWriter writer_;
};

}  // namespace

std::unique_ptr<GenerationSink> MakeCompletionSink(
    const CompletionRequest& request, const Generation& generation,
    std::string_view model_name, size_t max_response_bytes,
    std::shared_ptr<http::Exchange> exchange) {
  Completion completion{
      .opening = MakeOpening(model_name),
      .format = {.logprobs = request.spec.top_logprobs.has_value(),
                 .token_ids = request.return_token_ids,
                 .tokenizer = generation.decoding.tokenizer},
      .n = generation.n,
      .exchange = std::move(exchange)};
  for (int i = 0; i < generation.message.requests_size(); i += generation.n) {
    std::string& ids = completion.prompt_ids.emplace_back();
    if (!request.return_token_ids) continue;
    ids = absl::StrCat(
        "[", absl::StrJoin(generation.message.requests(i).prompt(), ","), "]");
  }
  if (request.stream) {
    return std::make_unique<StreamSink>(std::move(completion),
                                        request.include_usage);
  }
  return std::make_unique<WholeSink>(std::move(completion), max_response_bytes);
}

}  // namespace tenon::gateway::openai
