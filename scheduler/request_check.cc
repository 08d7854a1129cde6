#include "scheduler/request_check.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "common/sampling.h"
#include "common/status.h"

namespace tenon::scheduler {
namespace {

// The prefix cache keeps a salt for as long as it keeps its page.
constexpr size_t kMaxSaltBytes = 1024;

}  // namespace

absl::Status CheckRequest(const v1::Request& request,
                          const ir::StepLimits& limits) {
  if (request.prompt().empty()) return InvalidArgument("prompt is empty");
  if (request.max_tokens() < 1)
    return InvalidArgument("max_tokens must be at least 1");
  const int64_t longest =
      std::min<int64_t>(limits.max_sequence_length(),
                        int64_t{limits.num_pages()} * limits.page_size());
  if (int64_t{request.prompt_size()} + request.max_tokens() > longest) {
    return InvalidArgument("a prompt of ", request.prompt_size(),
                           " tokens and max_tokens of ", request.max_tokens(),
                           " exceed the context of ", longest, " tokens");
  }
  for (const auto* tokens : {&request.prompt(), &request.stop_tokens()}) {
    for (const int32_t token : *tokens) {
      if (token >= 0 && token < limits.vocabulary_size()) continue;
      return InvalidArgument(
          tokens == &request.prompt() ? "prompt" : "stop_tokens",
          " has the token id ", token, ", outside the vocabulary of ",
          limits.vocabulary_size());
    }
  }
  if (request.timeout_ms() < 0)
    return InvalidArgument("timeout_ms is negative");
  if (request.cache_salt().size() > kMaxSaltBytes) {
    return InvalidArgument("cache_salt is longer than ", kMaxSaltBytes,
                           " bytes");
  }
  return ResolveSampling(request.sampling(), limits.vocabulary_size()).status();
}

}  // namespace tenon::scheduler
