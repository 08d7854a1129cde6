#include "gateway/generation/generation.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/random/random.h"
#include "common/sampling.pb.h"
#include "common/status.h"
#include "gateway/text/json_field.h"

namespace tenon::gateway {
namespace {

using ModelLimits = scheduler::v1::Limits;

// Dividing logits by less than this could overflow, and is as good as greedy.
constexpr double kMinTemperature = 1e-5;

template <typename... Pieces>
absl::Status BadField(std::string_view field, const Pieces&... pieces) {
  return BlameField(field, InvalidArgument("'", field, "' ", pieces...));
}

absl::Status CheckIds(std::string_view field, const TokenIds& ids,
                      const ModelLimits& model) {
  for (const int32_t id : ids) {
    if (id >= model.vocabulary_size()) {
      return BadField(field, "has token id ", id,
                      ", but the model's ids are below ",
                      model.vocabulary_size());
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<TokenIds> Tokenize(const Prompt& prompt,
                                  const GenerationSpec& spec,
                                  const TextConfig& config,
                                  const ModelLimits& model) {
  const auto* text = std::get_if<std::string>(&prompt);
  if (text == nullptr) return std::get<TokenIds>(prompt);
  if (!config.tokenizer) {
    return BadField("prompt",
                    "must be token ids: the checkpoint has no tokenizer.json");
  }
  const size_t context = model.max_sequence_length();
  absl::StatusOr<TokenIds> ids = config.tokenizer->Encode(
      *text,
      {.add_special_tokens = spec.add_special_tokens, .max_tokens = context});
  if (ids.ok()) return ids;
  if (absl::IsOutOfRange(ids.status())) {
    return BadField("prompt", "is longer than the model's context of ", context,
                    " tokens");
  }
  return BadField("prompt", "cannot be tokenized: ", ids.status().message());
}

absl::StatusOr<int> ChooseMaxTokens(int64_t prompt_tokens,
                                    const GenerationSpec& spec,
                                    const ModelLimits& model) {
  if (prompt_tokens == 0) return BadField("prompt", "is empty");
  const int64_t room = model.max_sequence_length() - prompt_tokens;
  if (room < 1) {
    return BadField("prompt", "has ", prompt_tokens,
                    " tokens, which leaves no room in the model's context of ",
                    model.max_sequence_length(), " tokens");
  }
  if (!spec.max_tokens) return std::min<int64_t>(spec.default_max_tokens, room);
  if (*spec.max_tokens > room) {
    return BadField("max_tokens", "is ", *spec.max_tokens, ", but a prompt of ",
                    prompt_tokens, " tokens leaves room for ", room,
                    " in the model's context of ", model.max_sequence_length(),
                    " tokens");
  }
  return *spec.max_tokens;
}

absl::StatusOr<DecodingRules> MakeDecodingRules(const GenerationSpec& spec,
                                                const TextConfig& config,
                                                const ModelLimits& model) {
  if (!spec.stop_strings.empty() && !config.tokenizer) {
    return BadField("stop",
                    "cannot be used: the checkpoint has no tokenizer.json");
  }
  TENON_RETURN_IF_ERROR(CheckIds("stop_token_ids", spec.stop_tokens, model));
  DecodingRules rules{
      .tokenizer = config.tokenizer ? &*config.tokenizer : nullptr,
      .skip_special_tokens = spec.skip_special_tokens,
      .stop_tokens = spec.stop_tokens};
  for (const std::string& stop : spec.stop_strings) {
    rules.stop_strings.emplace_back(stop);
  }
  for (const int32_t eos : config.eos_tokens) {
    if (!spec.ignore_eos && eos < model.vocabulary_size()) {
      rules.stop_tokens.push_back(eos);
    }
  }
  std::ranges::sort(rules.stop_tokens);
  return rules;
}

common::v1::Sampling MakeSampling(const GenerationSpec& spec,
                                  const TextConfig& config,
                                  const ModelLimits& model) {
  const SamplingOptions& asked = spec.sampling;
  const SamplingOptions& defaults = config.sampling_defaults;
  common::v1::Sampling sampling;
  const double temperature =
      asked.temperature.value_or(defaults.temperature.value_or(1));
  if (temperature >= kMinTemperature) sampling.set_temperature(temperature);
  const int top_k = asked.top_k.value_or(defaults.top_k.value_or(0));
  if (top_k < model.vocabulary_size()) sampling.set_top_k(top_k);
  const float top_p = asked.top_p.value_or(defaults.top_p.value_or(1));
  if (top_p < 1) {
    sampling.set_top_p(std::max(top_p, std::numeric_limits<float>::min()));
  }
  if (spec.top_logprobs) sampling.set_top_logprobs(*spec.top_logprobs);
  if (config.tokenizer && config.tokenizer->size() < model.vocabulary_size()) {
    sampling.set_token_limit(config.tokenizer->size());
  }
  return sampling;
}

// The first choice keeps the seed, so that it does not depend on n. The others
// are scattered, or choice 1 of seed 0 would repeat choice 0 of seed 1. Each
// step is invertible, so no two choices share a seed.
uint64_t SeedOfChoice(uint64_t seed, uint64_t choice) {
  choice *= 0xD6E8FEB86659FD93;
  return seed ^ choice ^ (choice >> 32);
}

uint64_t RandomSeed() {
  thread_local absl::BitGen random;
  return random();
}

struct TokenizedPrompt {
  TokenIds ids;
  int max_tokens = 0;
};

absl::StatusOr<std::vector<TokenizedPrompt>> TokenizePrompts(
    const GenerationSpec& spec, const TextConfig& config,
    const ModelLimits& model, const RequestLimits& limits) {
  std::vector<TokenizedPrompt> prompts;
  int64_t prompt_tokens = 0;
  for (const Prompt& prompt : spec.prompts) {
    TENON_ASSIGN_OR_RETURN(TokenIds ids, Tokenize(prompt, spec, config, model));
    TENON_RETURN_IF_ERROR(CheckIds("prompt", ids, model));
    TENON_ASSIGN_OR_RETURN(const int max_tokens,
                           ChooseMaxTokens(ids.size(), spec, model));
    prompt_tokens += ids.size() * spec.n;
    if (prompt_tokens > limits.max_prompt_tokens) {
      return BadField("prompt", "has more than ", limits.max_prompt_tokens,
                      " tokens over all choices; split the request");
    }
    prompts.push_back({std::move(ids), max_tokens});
  }
  return prompts;
}

// Bounds the size, in memory and on the wire, of `request` with a prompt of
// `prompt_tokens`.
size_t RequestBytes(const scheduler::v1::Request& request,
                    size_t prompt_tokens) {
  constexpr size_t kBytesPerId = 5;  // The longest varint.
  constexpr size_t kOtherBytes = 256;
  return kBytesPerId * (prompt_tokens + request.stop_tokens_size()) +
         request.cache_salt().size() + kOtherBytes;
}

absl::StatusOr<ByteBudget::Lease> Reserve(ByteBudget& queue, size_t bytes) {
  std::optional<ByteBudget::Lease> lease = queue.Reserve(bytes);
  if (lease) return *std::move(lease);
  return absl::ResourceExhaustedError(
      "too many large requests are waiting for the scheduler");
}

}  // namespace

absl::StatusOr<Generation> PrepareGeneration(const GenerationSpec& spec,
                                             const TextConfig& config,
                                             const ModelLimits& model,
                                             const RequestLimits& limits,
                                             ByteBudget& queue) {
  if (spec.prompts.size() * spec.n > limits.max_sequences) {
    return BadField("n", "times the number of prompts must be at most ",
                    limits.max_sequences);
  }
  Generation generation{.n = spec.n};
  TENON_ASSIGN_OR_RETURN(generation.decoding,
                         MakeDecodingRules(spec, config, model));

  scheduler::v1::Request request;
  *request.mutable_sampling() = MakeSampling(spec, config, model);
  const TokenIds& stop_tokens = generation.decoding.stop_tokens;
  request.mutable_stop_tokens()->Assign(stop_tokens.begin(), stop_tokens.end());
  request.set_priority(spec.priority);
  request.set_timeout_ms(spec.timeout_ms);
  request.set_cache_salt(spec.cache_salt);

  TENON_ASSIGN_OR_RETURN(const std::vector<TokenizedPrompt> prompts,
                         TokenizePrompts(spec, config, model, limits));
  size_t bytes = 0;
  for (const TokenizedPrompt& prompt : prompts) {
    bytes += spec.n * RequestBytes(request, prompt.ids.size());
  }
  TENON_ASSIGN_OR_RETURN(generation.lease, Reserve(queue, bytes));

  for (const auto& [ids, max_tokens] : prompts) {
    request.mutable_prompt()->Assign(ids.begin(), ids.end());
    request.set_max_tokens(max_tokens);
    const uint64_t seed = spec.seed ? *spec.seed : RandomSeed();
    for (int choice = 0; choice < spec.n; ++choice) {
      request.mutable_sampling()->set_seed(SeedOfChoice(seed, choice));
      *generation.message.add_requests() = request;
    }
  }
  return generation;
}

absl::StatusOr<Generation> PrepareEncoding(
    scheduler::v1::GenerateRequest message, ByteBudget& queue) {
  size_t bytes = 0;
  for (const scheduler::v1::Request& request : message.requests()) {
    bytes += RequestBytes(request, request.prompt_size());
  }
  TENON_ASSIGN_OR_RETURN(ByteBudget::Lease lease, Reserve(queue, bytes));
  return Generation{.message = std::move(message), .lease = std::move(lease)};
}

}  // namespace tenon::gateway
