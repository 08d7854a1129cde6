#ifndef TENON_GATEWAY_TOKENIZER_SPLIT_H_
#define TENON_GATEWAY_TOKENIZER_SPLIT_H_

#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "gateway/text/json_field.h"
#include "gateway/tokenizer/regex.h"

namespace tenon::gateway {

// Takes one word, which is not empty and lasts only for the call.
using WordSink = absl::FunctionRef<absl::Status(std::string_view word)>;

// Cuts valid UTF-8 into words at the matches of a pattern. Thread-safe.
struct Split {
  // What becomes of a delimiter.
  enum class Behavior {
    kRemoved,
    kIsolated,
    kMergedWithPrevious,
    kMergedWithNext,
    kContiguous,
  };

  static absl::StatusOr<Behavior> LoadBehavior(JsonField field);

  // Stops at the sink's first error.
  absl::Status operator()(std::string_view text, WordSink sink) const;

  Regex regex;
  Behavior behavior = Behavior::kIsolated;
  // The delimiters are what lies between the matches.
  bool invert = false;
};

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TOKENIZER_SPLIT_H_
