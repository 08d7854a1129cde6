// Lets tokenizer_test.py put questions to a tokenizer.
//
// Usage: driver TOKENIZER_JSON QUESTIONS_JSON
//
// The questions are {"encode": [TEXT...], "decode": [[ID...]...],
// "special_tokens": BOOL}. Each answer is one line of JSON: the ids of a text,
// or the piece of text that each id gave, followed by the final piece.

#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_join.h"
#include "common/status.h"
#include "gateway/text/json_field.h"
#include "gateway/text/json_writer.h"
#include "gateway/tokenizer/component.h"
#include "gateway/tokenizer/tokenizer.h"

namespace tenon::gateway {
namespace {

absl::Status PrintIds(const Tokenizer& tokenizer, JsonField question,
                      bool special_tokens) {
  TENON_ASSIGN_OR_RETURN(const std::string_view text, question.String());
  TENON_ASSIGN_OR_RETURN(
      const std::vector<int32_t> ids,
      tokenizer.Encode(text, {.add_special_tokens = special_tokens}));
  std::cout << '[' << absl::StrJoin(ids, ",") << "]\n";
  return absl::OkStatus();
}

absl::Status PrintPieces(const Tokenizer& tokenizer, JsonField question,
                         bool special_tokens) {
  IncrementalDecoder decoder(tokenizer, !special_tokens);
  std::string line = "[";
  TENON_RETURN_IF_ERROR(
      question.ForEachElement([&](JsonField element) -> absl::Status {
        TENON_ASSIGN_OR_RETURN(const int32_t id,
                               element.Integer(0, kMaxTokenId));
        std::string piece;
        decoder.Append(id, piece);
        AppendJsonString(piece, line);
        line += ',';
        return absl::OkStatus();
      }));
  std::string piece;
  decoder.Finish(piece);
  AppendJsonString(piece, line);
  std::cout << line << "]\n";
  return absl::OkStatus();
}

absl::Status Answer(const std::string& tokenizer_path,
                    const std::string& questions_path) {
  TENON_ASSIGN_OR_RETURN(const auto tokenizer, Tokenizer::Load(tokenizer_path));
  TENON_ASSIGN_OR_RETURN(const auto document,
                         JsonDocument::ReadFile(questions_path));
  const JsonField questions = document.root();
  TENON_ASSIGN_OR_RETURN(const bool special_tokens,
                         questions["special_tokens"].Bool());
  TENON_RETURN_IF_ERROR(questions["encode"].ForEachElement([&](JsonField text) {
    return PrintIds(tokenizer, text, special_tokens);
  }));
  return questions["decode"].ForEachElement([&](JsonField ids) {
    return PrintPieces(tokenizer, ids, special_tokens);
  });
}

}  // namespace
}  // namespace tenon::gateway

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 3 ? tenon::gateway::Answer(argv[1], argv[2])
                : tenon::InvalidArgument(
                      "usage: driver TOKENIZER_JSON QUESTIONS_JSON");
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
