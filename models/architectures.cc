#include "models/architectures.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/status.h"
#include "models/config.h"
#include "models/gpt2.h"
#include "models/llama.h"

namespace tenon::models {
namespace {

struct Architecture {
  std::string_view model_type;
  // The classes of transformers that save such a checkpoint.
  std::string_view language_model_class;
  std::string_view base_class;
  BuildFunction build;
};

constexpr Architecture kArchitectures[] = {
    {"gpt2", "GPT2LMHeadModel", "GPT2Model", BuildGpt2},
    {"llama", "LlamaForCausalLM", "LlamaModel", BuildLlama},
};

void CheckClasses(Config& config, const Architecture& architecture) {
  for (const std::string& name : config.Texts("architectures")) {
    // Early checkpoints say "LLaMAForCausalLM".
    if (absl::EqualsIgnoreCase(name, architecture.language_model_class) ||
        absl::EqualsIgnoreCase(name, architecture.base_class)) {
      continue;
    }
    config.Refuse(
        "architectures",
        absl::StrCat("names ", name, ", but only ",
                     architecture.language_model_class, " is supported"));
  }
}

}  // namespace

absl::StatusOr<BuildFunction> FindArchitecture(Config& config) {
  const std::string model_type = config.Text("model_type");
  const Architecture* architecture =
      std::ranges::find(kArchitectures, model_type, &Architecture::model_type);
  if (architecture == std::end(kArchitectures)) {
    const auto append_type = [](std::string* text, const Architecture& known) {
      text->append(known.model_type);
    };
    config.Refuse(
        "model_type",
        absl::StrCat("is '", model_type, "'; the supported architectures are ",
                     absl::StrJoin(kArchitectures, ", ", append_type)));
    return config.status();
  }
  CheckClasses(config, *architecture);
  for (const char* key : {"quantization_config", "quantization"}) {
    if (config.Has(key)) {
      config.Refuse(key, "is not supported; use an unquantized checkpoint");
    }
  }
  if (!config.Flag("is_causal", true)) {
    config.Refuse("is_causal", "is supported only as true");
  }
  TENON_RETURN_IF_ERROR(config.status());
  return architecture->build;
}

}  // namespace tenon::models
