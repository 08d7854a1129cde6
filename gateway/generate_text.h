#ifndef TENON_GATEWAY_GENERATE_TEXT_H_
#define TENON_GATEWAY_GENERATE_TEXT_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "scheduler/client.h"

namespace tenon::gateway {

struct GenerateTextOptions {
  std::string checkpoint_folder;
  std::string prompt;
  // By default 256, or what the context leaves if that is less.
  std::optional<int> max_tokens;
  // By default the checkpoint's.
  std::optional<double> temperature;
  // By default random.
  std::optional<uint64_t> seed;
};

// Completes one prompt as /v1/completions would, and blocks until it is done.
// `on_text` gets each new piece of valid UTF-8, on the calling thread.
absl::Status GenerateText(const GenerateTextOptions& options,
                          scheduler::Connector connector,
                          std::function<void(std::string_view)> on_text);

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_GENERATE_TEXT_H_
