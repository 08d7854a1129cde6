#include "gateway/openai/echo.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/strings/strip.h"
#include "gateway/text/utf8.h"
#include "gateway/tokenizer/tokenizer.h"

namespace tenon::gateway::openai {
namespace {

void FindTokensInText(const Tokenizer& tokenizer, Echo& echo) {
  std::string_view rest = echo.text;
  int64_t characters = 0;
  const auto skip_bytes = [&](size_t count) {
    for (; count > 0; --count) {
      rest.remove_prefix(1);
      if (rest.empty() || !IsContinuationByte(rest.front())) ++characters;
    }
  };
  for (size_t i = 0; i < echo.tokens.size(); ++i) {
    echo.offsets[i] = characters;
    std::string_view bytes = tokenizer.Bytes(echo.tokens[i]);
    // The text lacks what the tokenizer added to it: a space before the first
    // word, and special tokens such as BOS.
    if (!rest.starts_with(' ')) absl::ConsumePrefix(&bytes, " ");
    if (rest.starts_with(bytes)) {
      skip_bytes(bytes.size());
    } else if (!tokenizer.IsSpecial(echo.tokens[i])) {
      const int64_t end = characters + CountCharacters(ToValidUtf8(bytes));
      while (characters < end && !rest.empty()) skip_bytes(1);
    }
  }
}

}  // namespace

Echo MakeEcho(const Prompt& prompt, std::span<const int32_t> tokens,
              const DecodingRules& rules) {
  Echo echo{.tokens = {tokens.begin(), tokens.end()},
            .offsets = std::vector<int64_t>(tokens.size())};
  if (rules.tokenizer == nullptr) return echo;
  const auto* text = std::get_if<std::string>(&prompt);
  echo.text = text != nullptr
                  ? *text
                  : rules.tokenizer->Decode(tokens, rules.skip_special_tokens);
  FindTokensInText(*rules.tokenizer, echo);
  echo.characters = CountCharacters(echo.text);
  return echo;
}

}  // namespace tenon::gateway::openai
