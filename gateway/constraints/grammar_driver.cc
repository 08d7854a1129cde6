// Lets grammar_test.py walk at random through grammars, with no model.
//
// Each line of input has a "schema", a "regex" or "choices"; "walks", a number;
// and "probes", a list of texts. It is answered by a line with {"error"}, or
// with "texts", those of the walks that ended, in hexadecimal, and "matches",
// which tells for each probe whether the grammar has it.

#include <cstdint>
#include <iostream>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "common/status.h"
#include "gateway/constraints/schema_grammar.h"
#include "gateway/constraints/text_grammar.h"
#include "nlohmann/json.hpp"
#include "xgrammar/xgrammar.h"

namespace tenon::gateway {
namespace {

constexpr int kStopToken = 0;
constexpr int kMaxSteps = 1500;

// The stop token, each byte but 0, and tokens that reach from rule to rule.
std::vector<std::string> Vocabulary() {
  std::vector<std::string> tokens = {"<stop>"};
  for (int byte = 1; byte < 256; ++byte) tokens.emplace_back(1, byte);
  for (const std::string_view token : absl::StrSplit(
           R"({"|":|", "|"}|"]| "|""|},|]}|ab|a",|aaaa|00|99|.5|\n|\"|\u|d8)"
           "|é|語|😀|a\\|n語n|beadbeadbeadbeadbeadbeadbeadbeadbeadbead",
           '|')) {
    tokens.emplace_back(token);
  }
  return tokens;
}

class Walker {
 public:
  absl::Status Answer(const OrderedJson& question, OrderedJson& answer) {
    Grammar grammar;
    TENON_ASSIGN_OR_RETURN(const std::string root, Add(question, grammar));
    const xgrammar::CompiledGrammar compiled = compiler_.CompileGrammar(
        absl::StrCat("root ::= ", root, "\n", grammar.Text()));
    random_.seed(1);
    answer["texts"] = OrderedJson::array();
    answer["matches"] = OrderedJson::array();
    for (int i = 0; i < question.at("walks"); ++i) {
      if (const std::optional<std::string> text = Walk(compiled)) {
        answer["texts"].push_back(absl::BytesToHexString(*text));
      }
    }
    for (const OrderedJson& probe : question.at("probes")) {
      xgrammar::GrammarMatcher matcher(compiled);
      answer["matches"].push_back(matcher.AcceptString(probe) &&
                                  matcher.IsCompleted());
    }
    return absl::OkStatus();
  }

 private:
  static absl::StatusOr<std::string> Add(const OrderedJson& question,
                                         Grammar& grammar) {
    if (question.contains("regex")) {
      return AddRegex(question["regex"].get<std::string>(), "regex", grammar);
    }
    if (question.contains("choices")) {
      return AddChoices(question["choices"], "choices", grammar);
    }
    return AddSchema(question.at("schema"), "schema", SchemaRoot::kAnyValue,
                     grammar);
  }

  std::vector<int> Allowed(xgrammar::GrammarMatcher& matcher) const {
    int64_t words = xgrammar::GetBitmaskSize(tokens_.size());
    std::vector<uint32_t> bits(words);
    DLTensor mask{.data = bits.data(),
                  .device = {kDLCPU, 0},
                  .ndim = 1,
                  .dtype = xgrammar::GetBitmaskDLType(),
                  .shape = &words};
    matcher.FillNextTokenBitmask(&mask);
    std::vector<int> allowed;
    for (int token = 0; token < tokens_.size(); ++token) {
      if (bits[token / 32] >> token % 32 & 1) allowed.push_back(token);
    }
    return allowed;
  }

  // Some walks hurry to the end, and some press against the grammar's bounds.
  std::optional<std::string> Walk(const xgrammar::CompiledGrammar& compiled) {
    constexpr std::string_view kFavourites[] = {"",    "9,",    "0,",
                                                "-0.", " \n\t", "\\a[{"};
    const std::string_view favourites =
        kFavourites[random_() % std::size(kFavourites)];
    const int haste = 1 << random_() % 8;
    xgrammar::GrammarMatcher matcher(compiled);
    std::string text;
    for (int step = 0; step < kMaxSteps; ++step) {
      const std::vector<int> allowed = Allowed(matcher);
      CHECK(!allowed.empty()) << "A dead end after " << text;
      std::vector<double> weights;
      for (const int token : allowed) {
        const char first = tokens_[token][0];
        const bool ends =
            token == kStopToken || first == '"' || first == ']' || first == '}';
        weights.push_back(ends ? haste / 8.0 + step * step / 400.0
                          : favourites.find(first) != favourites.npos ? 20
                                                                      : 1);
      }
      const int token = allowed[std::discrete_distribution<>(
          weights.begin(), weights.end())(random_)];
      if (token == kStopToken) return text;
      text += tokens_[token];
      CHECK(matcher.AcceptToken(token)) << "A mask allowed " << text;
    }
    return std::nullopt;
  }

  std::vector<std::string> tokens_ = Vocabulary();
  xgrammar::GrammarCompiler compiler_{
      xgrammar::TokenizerInfo(tokens_, xgrammar::VocabType::RAW, std::nullopt,
                              std::vector{kStopToken}),
      /*max_threads=*/1, /*cache_enabled=*/true, /*max_memory_bytes=*/-1,
      /*enable_dynamic_compilation=*/true};
  std::mt19937 random_;
};

}  // namespace
}  // namespace tenon::gateway

int main() {
  tenon::gateway::Walker walker;
  for (std::string line; std::getline(std::cin, line);) {
    auto answer = tenon::gateway::OrderedJson::object();
    const absl::Status status =
        walker.Answer(tenon::gateway::ParseOrderedJson(line), answer);
    if (!status.ok()) answer["error"] = status.message();
    std::cout << answer << '\n' << std::flush;
  }
}
