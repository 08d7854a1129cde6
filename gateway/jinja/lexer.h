#ifndef TENON_GATEWAY_JINJA_LEXER_H_
#define TENON_GATEWAY_JINJA_LEXER_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gateway/jinja/error.h"

namespace tenon::gateway::jinja {

struct Token {
  enum class Kind : uint8_t {
    kText,  // Outside the tags, with white space already controlled.
    kName,
    kString,  // Its escapes are decoded.
    kNumber,
    kSymbol,  // An operator, or the {{ }} {% %} around a tag.
    kEnd,
  };

  Kind kind;
  std::string text;
  Location location;
};

// A template's tokens, as Jinja finds them with trim_blocks and lstrip_blocks.
class TokenStream {
 public:
  // `source` must be valid UTF-8.
  explicit TokenStream(std::string_view source);

  const Token& Peek(size_t ahead = 0) const;
  const Token& Next();

  // These match a name or a symbol, but no string or text that reads the same.
  bool At(std::string_view word, size_t ahead = 0) const;
  bool Skip(std::string_view word);
  void Expect(std::string_view word);

  const std::string& ExpectName();
  [[noreturn]] void FailExpecting(std::string_view what) const;

 private:
  std::vector<Token> tokens_;
  size_t next_ = 0;
};

}  // namespace tenon::gateway::jinja

#endif  // TENON_GATEWAY_JINJA_LEXER_H_
