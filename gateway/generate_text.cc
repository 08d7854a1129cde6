#include "gateway/generate_text.h"

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "common/status.h"
#include "gateway/generation/byte_budget.h"
#include "gateway/generation/dispatcher.h"
#include "gateway/generation/generation.h"
#include "gateway/generation/observer.h"
#include "gateway/generation/sampling_options.h"
#include "gateway/generation/sink.h"
#include "gateway/generation/task_queue.h"
#include "gateway/generation/text_config.h"

namespace tenon::gateway {
namespace {

constexpr int kDefaultMaxTokens = 256;

class TextSink : public GenerationSink {
 public:
  TextSink(std::function<void(std::string_view)> on_text,
           std::optional<absl::Status>& outcome)
      : on_text_(std::move(on_text)), outcome_(outcome) {}

  absl::Status OnDelta(const Delta& delta) override {
    if (!delta.text.empty()) on_text_(delta.text);
    return absl::OkStatus();
  }

  void OnEnd(const absl::StatusOr<Usage>& result) override {
    outcome_ = result.status();
  }

 private:
  std::function<void(std::string_view)> on_text_;
  std::optional<absl::Status>& outcome_;
};

struct ConnectionWatch : DispatchObserver {
  void OnDisconnected(const absl::Status& reason) override { status = reason; }

  absl::Status status;
};

absl::StatusOr<GenerationSpec> MakeSpec(const GenerateTextOptions& options) {
  if (options.max_tokens.value_or(1) < 1) {
    return InvalidArgument("'max_tokens' must be at least 1");
  }
  const double temperature = options.temperature.value_or(0);
  if (!(temperature >= 0 && temperature <= kMaxTemperature)) {
    return InvalidArgument("'temperature' must be a number from 0 to ",
                           kMaxTemperature);
  }
  return GenerationSpec{.prompts = {options.prompt},
                        .max_tokens = options.max_tokens,
                        .default_max_tokens = kDefaultMaxTokens,
                        .sampling = {.temperature = options.temperature},
                        .seed = options.seed};
}

}  // namespace

absl::Status GenerateText(const GenerateTextOptions& options,
                          scheduler::Connector connector,
                          std::function<void(std::string_view)> on_text) {
  TENON_ASSIGN_OR_RETURN(const GenerationSpec spec, MakeSpec(options));
  TENON_ASSIGN_OR_RETURN(const TextConfig config,
                         LoadTextConfig(options.checkpoint_folder));
  if (!config.tokenizer) {
    return absl::NotFoundError(absl::StrCat(
        options.checkpoint_folder,
        " has no tokenizer.json, so it can only be served token ids"));
  }

  TaskQueue tasks(/*num_threads=*/0);
  ConnectionWatch connection;
  Dispatcher dispatcher(
      std::move(connector), [&](Task task) { tasks.Post(std::move(task)); },
      connection);
  dispatcher.Connect();
  while (!dispatcher.limits().ok()) {
    tasks.RunOne();
    TENON_RETURN_IF_ERROR(connection.status);
  }

  const RequestLimits limits;
  ByteBudget queue(limits.max_queued_bytes);
  TENON_ASSIGN_OR_RETURN(
      Generation generation,
      PrepareGeneration(spec, config, *dispatcher.limits(), limits, queue));
  std::optional<absl::Status> outcome;
  dispatcher.Submit(std::move(generation),
                    std::make_unique<TextSink>(std::move(on_text), outcome),
                    TimePoint::clock::now());
  while (!outcome) tasks.RunOne();
  return *outcome;
}

}  // namespace tenon::gateway
