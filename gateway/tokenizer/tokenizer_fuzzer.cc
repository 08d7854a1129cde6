// An input is {"tokenizer": a tokenizer.json, "text": what to encode}.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/log/check.h"
#include "gateway/text/json_field.h"
#include "gateway/text/utf8.h"
#include "gateway/tokenizer/tokenizer.h"
#include "tools/fuzz/fuzzer.h"

namespace tenon {

void Fuzz(std::string_view input) {
  const auto document = gateway::JsonDocument::Parse(input);
  if (!document.ok()) return;
  const auto tokenizer =
      gateway::Tokenizer::FromJson(document->root()["tokenizer"]);
  if (!tokenizer.ok()) return;
  const std::string_view text = document->root()["text"].String().value_or("");
  std::vector<int32_t> ids =
      tokenizer->Encode(text).value_or(std::vector<int32_t>());
  // As in the library, a post-processor may add an id that has no token.
  for (const int32_t id : ids) CHECK(id >= 0) << id;

  // A model can write tokens in an order that no text gives.
  for (const uint8_t byte : text) ids.push_back(byte % 16);
  CHECK(gateway::IsValidUtf8(tokenizer->Decode(ids, true)));
  gateway::IncrementalDecoder decoder(*tokenizer, false);
  for (const int32_t id : ids) {
    std::string piece;
    decoder.Append(id, piece);
    CHECK(gateway::IsValidUtf8(piece));
  }
}

}  // namespace tenon
