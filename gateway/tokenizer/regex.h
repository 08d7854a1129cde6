#ifndef TENON_GATEWAY_TOKENIZER_REGEX_H_
#define TENON_GATEWAY_TOKENIZER_REGEX_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "gateway/text/json_field.h"

namespace tenon::gateway {

// What the tokenizers library takes a word to be made of, for use inside a
// character class.
inline constexpr std::string_view kWordCharacters =
    R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control})";

// A compiled pattern over UTF-8, in the dialect of tokenizer.json. Thread-safe.
class Regex {
 public:
  struct Match {
    size_t begin;
    size_t end;
  };

  static absl::StatusOr<Regex> Compile(std::string_view pattern);
  static absl::StatusOr<Regex> CompileLiteral(std::string_view text);
  // From {"String": ...} or {"Regex": ...}.
  static absl::StatusOr<Regex> Load(JsonField pattern);

  // The first match at or after `from`. `text` must be valid UTF-8, and `from`
  // the start of a character. Fails if the pattern backtracks too much.
  absl::StatusOr<std::optional<Match>> Find(std::string_view text,
                                            size_t from) const;

  // Visits the matches that do not overlap, in order, until the first error.
  absl::Status ForEachMatch(std::string_view text,
                            absl::FunctionRef<absl::Status(Match)> visit) const;

 private:
  struct Program;

  explicit Regex(std::shared_ptr<const Program> program)
      : program_(std::move(program)) {}

  std::shared_ptr<const Program> program_;
};

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TOKENIZER_REGEX_H_
