// An input is a template's source.

#include <string_view>

#include "absl/log/check.h"
#include "gateway/jinja/template.h"
#include "gateway/text/utf8.h"
#include "tools/fuzz/fuzzer.h"

namespace tenon {

void Fuzz(std::string_view input) {
  static const auto& variables =
      *new nlohmann::ordered_json(nlohmann::ordered_json::parse(R"({
          "messages": [{"role": "user", "content": " é\n"},
                       {"role": "assistant", "calls": [{"x": [1, null]}]}],
          "text": "a cat's 你好\nß 😀 ",
          "numbers": [3, -9223372036854775808, 2.5, 0, true],
          "record": {"z": 1, "a": {"b": []}}})"));
  const auto parsed = gateway::jinja::Template::Parse(input);
  if (!parsed.ok()) return;
  const auto text =
      parsed->Render(variables, nlohmann::ordered_json::object(), {});
  if (text.ok()) CHECK(gateway::IsValidUtf8(*text));
}

}  // namespace tenon
