#include "gateway/openai/completion_request.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/status.h"
#include "gateway/generation/sampling_options.h"
#include "gateway/openai/request_body.h"
#include "gateway/openai/request_fields.h"
#include "gateway/text/json_field.h"

namespace tenon::gateway::openai {
namespace {

constexpr int32_t kMaxInt = std::numeric_limits<int32_t>::max();
constexpr int kMaxTopLogprobs = 20;
constexpr double kMaxTimeoutSeconds = 7 * 24 * 3600;

// Fields of OpenAI and vLLM that would change the answer, each with the value
// at which it does not.
constexpr std::pair<std::string_view, std::string_view> kUnsupportedFields[] = {
    {"allowed_token_ids", "null"},
    {"bad_words", "[]"},
    {"echo", "false"},
    {"frequency_penalty", "0"},
    {"guided_choice", "null"},
    {"guided_grammar", "null"},
    {"guided_json", "null"},
    {"guided_regex", "null"},
    {"include_stop_str_in_output", "false"},
    {"logit_bias", "{}"},
    {"logits_processors", "[]"},
    {"min_p", "0"},
    {"min_tokens", "0"},
    {"presence_penalty", "0"},
    {"prompt_embeds", "null"},
    {"prompt_logprobs", "null"},
    {"repetition_penalty", "1"},
    {"response_format", R"({"type": "text"})"},
    {"return_tokens_as_token_ids", "false"},
    {"structured_outputs", "null"},
    {"suffix", R"("")"},
    {"truncate_prompt_tokens", "null"},
    {"use_beam_search", "false"},
};

absl::StatusOr<std::string_view> ReadString(JsonField field, size_t max_bytes) {
  TENON_ASSIGN_OR_RETURN(const std::string_view text, field.String());
  if (text.size() <= max_bytes) return text;
  return field.Invalid("is longer than ", max_bytes, " bytes");
}

absl::Status ReadStopping(JsonField body, const RequestLimits& limits,
                          GenerationSpec& spec) {
  if (const JsonField field = body["max_tokens"]; field.present()) {
    TENON_ASSIGN_OR_RETURN(spec.max_tokens, field.Integer(1, kMaxInt));
  }
  const auto add_stop = [&](JsonField field) -> absl::Status {
    TENON_ASSIGN_OR_RETURN(const std::string_view stop,
                           ReadString(field, limits.max_stop_string_bytes));
    if (stop.empty()) return field.Invalid("is empty");
    spec.stop_strings.emplace_back(stop);
    return absl::OkStatus();
  };
  if (const JsonField field = body["stop"]; field.is_array()) {
    TENON_RETURN_IF_ERROR(CheckCount(field, limits.max_stop_strings));
    TENON_RETURN_IF_ERROR(field.ForEachElement(add_stop));
  } else if (field.present()) {
    TENON_RETURN_IF_ERROR(add_stop(field));
  }
  if (const JsonField field = body["stop_token_ids"]; field.present()) {
    TENON_RETURN_IF_ERROR(CheckCount(field, limits.max_stop_tokens));
    TENON_ASSIGN_OR_RETURN(spec.stop_tokens, ReadTokenIds(field));
  }
  TENON_ASSIGN_OR_RETURN(spec.ignore_eos, body["ignore_eos"].BoolOr(false));
  return absl::OkStatus();
}

absl::Status ReadSampling(JsonField body, const RequestLimits& limits,
                          GenerationSpec& spec) {
  TENON_ASSIGN_OR_RETURN(spec.sampling, ReadSamplingOptions(body));
  if (const JsonField field = body["n"]; field.present()) {
    TENON_ASSIGN_OR_RETURN(spec.n, field.Integer(1, limits.max_n));
  }
  if (const JsonField field = body["seed"]; field.present()) {
    TENON_ASSIGN_OR_RETURN(spec.seed, field.Bits64());
  }
  if (const JsonField field = body["logprobs"]; field.present()) {
    TENON_ASSIGN_OR_RETURN(spec.top_logprobs,
                           field.Integer(0, kMaxTopLogprobs));
  }
  // Some clients send their default of 1 whatever n is.
  if (body["best_of"].Equals("1")) return absl::OkStatus();
  return RequireNeutral(body["best_of"], absl::StrCat(spec.n));
}

absl::Status ReadScheduling(JsonField body, const RequestLimits& limits,
                            GenerationSpec& spec) {
  if (const JsonField field = body["priority"]; field.present()) {
    TENON_ASSIGN_OR_RETURN(spec.priority, field.Integer(-kMaxInt, kMaxInt));
  }
  if (const JsonField field = body["timeout"]; field.present()) {
    TENON_ASSIGN_OR_RETURN(const double seconds,
                           field.Number(0.001, kMaxTimeoutSeconds));
    spec.timeout_ms = std::llround(seconds * 1000);
  }
  if (const JsonField field = body["cache_salt"]; field.present()) {
    TENON_ASSIGN_OR_RETURN(spec.cache_salt,
                           ReadString(field, limits.max_cache_salt_bytes));
  }
  return absl::OkStatus();
}

absl::Status ReadPresentation(JsonField body, CompletionRequest& request) {
  TENON_ASSIGN_OR_RETURN(request.stream, body["stream"].BoolOr(false));
  const JsonField options = body["stream_options"];
  if (options.present() && !options.is_object()) {
    return options.Invalid("must be an object");
  }
  TENON_ASSIGN_OR_RETURN(request.include_usage,
                         options["include_usage"].BoolOr(false));
  TENON_ASSIGN_OR_RETURN(request.return_token_ids,
                         body["return_token_ids"].BoolOr(false));
  TENON_ASSIGN_OR_RETURN(request.spec.skip_special_tokens,
                         body["skip_special_tokens"].BoolOr(true));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<CompletionRequest> ParseCompletionRequest(
    std::string_view body, std::string_view model_name,
    const RequestLimits& limits) {
  TENON_ASSIGN_OR_RETURN(const auto document, ParseBody(body, limits));
  const JsonField root = document.root();
  TENON_RETURN_IF_ERROR(CheckModel(root["model"], model_name));
  for (const auto& [name, neutral] : kUnsupportedFields) {
    TENON_RETURN_IF_ERROR(RequireNeutral(root[name], neutral));
  }
  CompletionRequest request;
  GenerationSpec& spec = request.spec;
  TENON_ASSIGN_OR_RETURN(spec.prompts, ReadPrompts(root["prompt"], limits));
  TENON_ASSIGN_OR_RETURN(spec.add_special_tokens,
                         root["add_special_tokens"].BoolOr(true));
  TENON_RETURN_IF_ERROR(ReadStopping(root, limits, spec));
  TENON_RETURN_IF_ERROR(ReadSampling(root, limits, spec));
  TENON_RETURN_IF_ERROR(ReadScheduling(root, limits, spec));
  TENON_RETURN_IF_ERROR(ReadPresentation(root, request));
  return request;
}

}  // namespace tenon::gateway::openai
