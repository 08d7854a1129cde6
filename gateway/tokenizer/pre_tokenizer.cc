#include "gateway/tokenizer/pre_tokenizer.h"

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/status.h"
#include "gateway/text/utf8.h"
#include "gateway/tokenizer/byte_level.h"
#include "gateway/tokenizer/component.h"
#include "gateway/tokenizer/regex.h"
#include "gateway/tokenizer/sequence.h"

namespace tenon::gateway {
namespace {

// Part of the format: a ByteLevel component splits with GPT-2's pattern.
constexpr std::string_view kByteLevelPattern =
    R"('(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

// What becomes of a delimiter.
enum class Behavior {
  kRemoved,
  kIsolated,
  kMergedWithPrevious,
  kMergedWithNext,
  kContiguous,
};

// Turns the consecutive stretches of a text, each a delimiter or not, into
// words.
class WordJoiner {
 public:
  WordJoiner(std::string_view text, Behavior behavior, WordSink sink)
      : text_(text), behavior_(behavior), sink_(sink) {}

  // Where the stretches so far end.
  size_t end() const { return end_; }

  absl::Status AddStretch(size_t end, bool delimiter) {
    if (!JoinsPrevious(delimiter)) TENON_RETURN_IF_ERROR(EndWord());
    end_ = end;
    if (delimiter && behavior_ == Behavior::kRemoved) begin_ = end;
    after_delimiter_ = delimiter;
    return absl::OkStatus();
  }

  absl::Status EndWord() {
    const size_t begin = std::exchange(begin_, end_);
    if (begin == end_) return absl::OkStatus();
    return sink_(text_.substr(begin, end_ - begin));
  }

 private:
  bool JoinsPrevious(bool delimiter) const {
    switch (behavior_) {
      case Behavior::kMergedWithPrevious:
        return delimiter && !after_delimiter_;
      case Behavior::kMergedWithNext:
        return !delimiter && after_delimiter_;
      case Behavior::kContiguous:
        return delimiter == after_delimiter_;
      default:
        return false;
    }
  }

  std::string_view text_;
  Behavior behavior_;
  WordSink sink_;
  size_t begin_ = 0;
  size_t end_ = 0;
  bool after_delimiter_ = false;
};

struct Split {
  Regex regex;
  Behavior behavior = Behavior::kIsolated;
  // The delimiters are what lies between the matches.
  bool invert = false;

  absl::Status operator()(std::string_view text, WordSink sink) const {
    WordJoiner words(text, behavior, sink);
    size_t last_match_end = std::string_view::npos;
    for (size_t from = 0; from < text.size();) {
      TENON_ASSIGN_OR_RETURN(const auto match, regex.Find(text, from));
      if (!match) break;
      if (match->begin > words.end()) {
        TENON_RETURN_IF_ERROR(words.AddStretch(match->begin, invert));
      }
      // An empty match right after another match does not count.
      if (match->end != last_match_end) {
        TENON_RETURN_IF_ERROR(words.AddStretch(match->end, !invert));
      }
      from = last_match_end = match->end;
      if (match->begin == match->end) from += CharacterAt(text, from).size();
    }
    if (words.end() < text.size()) {
      TENON_RETURN_IF_ERROR(words.AddStretch(text.size(), invert));
    }
    return words.EndWord();
  }
};

struct ByteLevel {
  bool add_prefix_space = false;
  std::optional<Split> split;

  absl::Status operator()(std::string_view text, WordSink sink) const {
    std::string prefixed;
    if (add_prefix_space && !text.starts_with(' ')) {
      prefixed = absl::StrCat(" ", text);
      text = prefixed;
    }
    const auto translate = [&](std::string_view word) {
      return sink(ToByteLevel(word));
    };
    return split ? (*split)(text, translate) : translate(text);
  }
};

absl::Status RunSteps(std::span<const PreTokenizer> steps,
                      std::string_view text, WordSink sink) {
  if (steps.empty()) return sink(text);
  return steps.front()(text, [&](std::string_view word) {
    return RunSteps(steps.subspan(1), word, sink);
  });
}

absl::StatusOr<Behavior> LoadBehavior(JsonField field) {
  TENON_ASSIGN_OR_RETURN(const std::string_view name, field.String());
  if (name == "Removed") return Behavior::kRemoved;
  if (name == "Isolated") return Behavior::kIsolated;
  if (name == "MergedWithPrevious") return Behavior::kMergedWithPrevious;
  if (name == "MergedWithNext") return Behavior::kMergedWithNext;
  if (name == "Contiguous") return Behavior::kContiguous;
  return Unsupported(
      field,
      "Removed, Isolated, MergedWithPrevious, MergedWithNext, Contiguous");
}

absl::StatusOr<Regex> LoadPattern(JsonField pattern) {
  const bool literal = pattern["String"].present();
  TENON_ASSIGN_OR_RETURN(const std::string_view text,
                         pattern[literal ? "String" : "Regex"].String());
  absl::StatusOr<Regex> regex =
      literal ? Regex::CompileLiteral(text) : Regex::Compile(text);
  if (regex.ok()) return regex;
  return pattern.Invalid("does not compile: ", regex.status().message());
}

absl::StatusOr<PreTokenizer> LoadSplit(JsonField config) {
  TENON_ASSIGN_OR_RETURN(Regex regex, LoadPattern(config["pattern"]));
  Split split{std::move(regex)};
  TENON_ASSIGN_OR_RETURN(split.behavior, LoadBehavior(config["behavior"]));
  TENON_ASSIGN_OR_RETURN(split.invert, config["invert"].BoolOr(false));
  return split;
}

absl::StatusOr<PreTokenizer> LoadDigits(JsonField config) {
  TENON_ASSIGN_OR_RETURN(const bool individual,
                         config["individual_digits"].BoolOr(false));
  TENON_ASSIGN_OR_RETURN(Regex digit, Regex::Compile(R"(\p{N})"));
  return Split{std::move(digit),
               individual ? Behavior::kIsolated : Behavior::kContiguous};
}

absl::StatusOr<PreTokenizer> LoadByteLevel(JsonField config) {
  ByteLevel byte_level;
  TENON_ASSIGN_OR_RETURN(byte_level.add_prefix_space,
                         config["add_prefix_space"].Bool());
  TENON_ASSIGN_OR_RETURN(const bool use_regex,
                         config["use_regex"].BoolOr(true));
  if (use_regex) {
    TENON_ASSIGN_OR_RETURN(Regex regex, Regex::Compile(kByteLevelPattern));
    byte_level.split = Split{std::move(regex)};
  }
  return byte_level;
}

absl::StatusOr<PreTokenizer> LoadStep(JsonField config) {
  TENON_ASSIGN_OR_RETURN(const std::string_view type, config["type"].String());
  if (type == "ByteLevel") return LoadByteLevel(config);
  if (type == "Digits") return LoadDigits(config);
  if (type == "Split") return LoadSplit(config);
  return Unsupported(config["type"], "ByteLevel, Digits, Sequence, Split");
}

}  // namespace

absl::StatusOr<PreTokenizer> LoadPreTokenizer(JsonField config) {
  TENON_ASSIGN_OR_RETURN(const std::vector<JsonField> fields,
                         ListSteps(config, "pretokenizers"));
  std::vector<PreTokenizer> steps;
  int byte_levels = 0;
  for (const JsonField& field : fields) {
    // Each one can double the text, and the decoder undoes only one.
    if (field["type"].Equals(R"("ByteLevel")") && ++byte_levels > 1) {
      return field.Invalid("is a second ByteLevel step");
    }
    TENON_ASSIGN_OR_RETURN(steps.emplace_back(), LoadStep(field));
  }
  return [steps = std::move(steps)](std::string_view text, WordSink sink) {
    return RunSteps(steps, text, sink);
  };
}

}  // namespace tenon::gateway
