#include "kernels/cuda/emulator/ptx/syntax.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace tenon::kernels::cuda::emulator {
namespace {

// Cuts the text into words, strings and single marks. A word keeps its dots, so
// an opcode with its modifiers is one token.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : text_(text) { Advance(); }

  // Empty at the end.
  std::string_view peek() const { return token_; }
  std::string_view Take() {
    const std::string_view token = token_;
    Advance();
    return token;
  }

  // Drops the rest of the line that the next token is on.
  void SkipLine() {
    position_ = std::min(text_.find('\n', position_), text_.size());
    Advance();
  }
  void SkipAll() {
    position_ = text_.size();
    Advance();
  }

  int64_t Line() const {
    return 1 + std::ranges::count(text_.substr(0, position_), '\n');
  }

 private:
  static bool IsWordPart(char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '%' ||
           c == '$';
  }
  char At(size_t index) const {
    return index < text_.size() ? text_[index] : 0;
  }

  void SkipBlanks() {
    while (true) {
      while (absl::ascii_isspace(At(position_))) ++position_;
      if (At(position_) != '/' || At(position_ + 1) != '/') return;
      position_ = std::min(text_.find('\n', position_), text_.size());
    }
  }

  void Advance() {
    SkipBlanks();
    size_t end = position_ + 1;
    const char first = At(position_);
    if (first == '"') {
      end = std::min(text_.find('"', end), text_.size()) + 1;
    } else if (IsWordPart(first) || first == '-') {
      // A modifier can hold "::", while a label ends in one colon.
      while (IsWordPart(At(end)) || (At(end) == ':' && At(end + 1) == ':'))
        end += At(end) == ':' ? 2 : 1;
    }
    token_ = text_.substr(position_, end - position_);
    position_ += token_.size();
  }

  const std::string_view text_;
  size_t position_ = 0;
  std::string_view token_;
};

// It keeps the first error and skips to the end, which ends every loop.
class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(text) {}

  absl::StatusOr<Module> Parse() && {
    while (!tokens_.peek().empty()) ParseModuleItem();
    if (!status_.ok()) return status_;
    return std::move(module_);
  }

 private:
  void Fail(std::string_view expected) {
    if (!status_.ok()) return;
    status_ = absl::UnimplementedError(
        absl::StrCat("line ", tokens_.Line(), " of the PTX has '",
                     tokens_.peek(), "' in place of ", expected));
    tokens_.SkipAll();
  }

  bool Accept(std::string_view token) {
    if (tokens_.peek() != token) return false;
    tokens_.Take();
    return true;
  }
  void Expect(std::string_view token) {
    if (!Accept(token)) Fail(token);
  }

  uint64_t Literal() {
    const std::optional<uint64_t> value = ParseLiteral(tokens_.peek());
    if (!value.has_value()) Fail("a number");
    tokens_.Take();
    return value.value_or(0);
  }
  int Count() {
    constexpr uint64_t kMost = 1 << 20;
    if (ParseLiteral(tokens_.peek()) > kMost) Fail("a smaller number");
    return static_cast<int>(Literal());
  }

  std::string_view Name() {
    const std::string_view name = tokens_.peek();
    if (name.empty() || (name.size() == 1 && name != "_" &&
                         !absl::ascii_isalnum(name.front()))) {
      Fail("a name");
    }
    return tokens_.Take();
  }

  // The next token's name, if it is a directive like ".shared".
  std::string_view Directive() const {
    std::string_view name = tokens_.peek();
    return absl::ConsumePrefix(&name, ".") ? name : "";
  }

  // Calls `item` for each of a list whose opening mark has been taken.
  void ParseList(std::string_view closing, auto item) {
    if (Accept(closing)) return;
    do {
      item();
    } while (Accept(","));
    Expect(closing);
  }

  void ParseModuleItem() {
    if (Accept(".version") || Accept(".target")) {
      tokens_.Take();
    } else if (Accept(".address_size")) {
      Expect("64");
    } else if (Accept(".file")) {
      const int number = Count();
      module_.files[number] =
          absl::StripSuffix(absl::StripPrefix(tokens_.Take(), "\""), "\"");
    } else if (Accept(".section")) {  // The names of inlined functions.
      while (!tokens_.peek().empty() && tokens_.Take() != "}") continue;
    } else if (Accept(".visible") || Accept(".weak") || Accept(".extern")) {
      return;
    } else if (Directive() == "entry" || Directive() == "func") {
      ParseFunction();
    } else {
      ParseDeclaration(module_.variables);
    }
  }

  // The part of a declaration before the names.
  Variable ParseAttributes() {
    const std::optional<Space> space = SpaceNamed(Directive());
    if (!space.has_value()) Fail("a known directive");
    tokens_.Take();
    const int alignment = Accept(".align") ? Count() : 1;
    if (!std::has_single_bit(static_cast<unsigned>(alignment)))
      Fail("a power of two");
    const std::optional<Type> type = TypeNamed(Directive());
    if (!type.has_value()) Fail("a known type");
    tokens_.Take();
    const int bytes = BytesOf(type.value_or(Type::kU8));
    return {.space = space.value_or(Space::kGeneric),
            .type = type.value_or(Type::kU8),
            .alignment = std::max(alignment, bytes),
            .bytes = bytes};
  }

  Variable ParseName(Variable variable) {
    variable.name = Name();
    if (Accept("<")) {
      variable.range = Count();
      Expect(">");
    } else if (Accept("[")) {
      variable.bytes *= tokens_.peek() == "]" ? 0 : Count();
      Expect("]");
    }
    if (!Accept("=")) return variable;
    const auto element = [&] {
      variable.initial_elements.push_back(Literal());
    };
    Accept("{") ? ParseList("}", element) : element();
    if (std::ssize(variable.initial_elements) * BytesOf(variable.type) >
        variable.bytes) {
      Fail("fewer elements");
    }
    return variable;
  }

  void ParseDeclaration(std::vector<Variable>& variables) {
    const Variable attributes = ParseAttributes();
    ParseList(";", [&] { variables.push_back(ParseName(attributes)); });
  }

  std::vector<Variable> ParseParameters() {
    std::vector<Variable> list;
    if (Accept("("))
      ParseList(")", [&] { list.push_back(ParseName(ParseAttributes())); });
    return list;
  }

  void ParseFunction() {
    Function function = {.is_kernel = tokens_.Take() == ".entry",
                         .results = ParseParameters()};
    const std::string_view name = Name();
    function.parameters = ParseParameters();
    if (Accept(".maxntid")) {
      function.max_threads = Count();
      for (int i = 0; i < 2 && Accept(","); ++i)
        function.max_threads *= Count();
    }
    // It only guides the allocation of registers.
    if (Accept(".minnctapersm")) Count();
    if (Accept(";")) return;
    Expect("{");
    ParseBody(function.body);
    module_.functions[name] = std::move(function);
  }

  void ParseBody(std::vector<Statement>& body) {
    using enum Statement::Kind;
    int file = 0;
    int line = 0;
    for (int depth = 1; status_.ok();) {
      if (Accept(".loc")) {
        file = Count();
        line = Count();
        tokens_.SkipLine();
      } else if (Accept(".pragma")) {
        tokens_.Take();
        Expect(";");
      } else if (Accept("{")) {
        ++depth;
        body.push_back({.kind = kOpen});
      } else if (Accept("}")) {
        if (--depth == 0) return;
        body.push_back({.kind = kClose});
      } else if (!Directive().empty()) {
        body.push_back({.kind = kDeclaration});
        ParseDeclaration(body.back().declared);
      } else {
        body.push_back({.file = file, .line = line});
        ParseLabelOrInstruction(body.back());
      }
    }
  }

  void ParseLabelOrInstruction(Statement& statement) {
    if (Accept("@")) {
      statement.guard_is_negated = Accept("!");
      statement.guard = Name();
    }
    statement.name = Name();
    if (Accept(":")) {
      statement.kind = Statement::Kind::kLabel;
    } else {
      ParseList(";", [&] { ParseOperand(statement.operands); });
    }
  }

  void ParseOperand(std::vector<Operand>& operands) {
    Operand& operand = operands.emplace_back();
    const auto part = [&] { operands.back().parts.push_back(Name()); };
    if (Accept("{")) {
      ParseList("}", part);
    } else if (Accept("(")) {
      ParseList(")", part);
    } else if (Accept("[")) {
      operand.is_address = true;
      part();
      if (Accept("+")) operand.offset = static_cast<int64_t>(Literal());
      if (Accept(",")) {
        operands.emplace_back();
        Expect("{");
        ParseList("}", part);
      }
      Expect("]");
    } else {
      part();
      if (Accept("|")) part();
    }
  }

  Tokens tokens_;
  Module module_;
  absl::Status status_;
};

template <typename T, size_t kSize>
std::optional<T> Lookup(const std::pair<std::string_view, T> (&table)[kSize],
                        std::string_view name) {
  for (const auto& [key, value] : table) {
    if (key == name) return value;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Space> SpaceNamed(std::string_view name) {
  static constexpr std::pair<std::string_view, Space> kSpaces[] = {
      {"reg", Space::kRegister},
      {"global", Space::kGlobal},
      // It differs from global memory only in its cache.
      {"const", Space::kGlobal},
      {"shared", Space::kShared},
      {"shared::cta", Space::kShared},
      // A cluster is always a single block.
      {"shared::cluster", Space::kShared},
      {"local", Space::kLocal},
      {"param", Space::kParameter}};
  return Lookup(kSpaces, name);
}

std::optional<Type> TypeNamed(std::string_view name) {
  using enum Type;
  static constexpr std::pair<std::string_view, Type> kTypes[] = {
      {"pred", kPredicate}, {"b8", kU8},           {"u8", kU8},
      {"s8", kS8},          {"b16", kU16},         {"u16", kU16},
      {"s16", kS16},        {"b32", kU32},         {"u32", kU32},
      {"s32", kS32},        {"b64", kU64},         {"u64", kU64},
      {"s64", kS64},        {"f16", kF16},         {"bf16", kBF16},
      {"f16x2", kF16Pair},  {"bf16x2", kBF16Pair}, {"f32", kF32},
      {"f64", kF64}};
  return Lookup(kTypes, name);
}

int BytesOf(Type type) {
  using enum Type;
  if (type == kPredicate || type == kU8 || type == kS8) return 1;
  if (type == kU16 || type == kS16 || type == kF16 || type == kBF16) return 2;
  return type == kU64 || type == kS64 || type == kF64 ? 8 : 4;
}

std::optional<uint64_t> ParseLiteral(std::string_view text) {
  const bool is_negative = absl::ConsumePrefix(&text, "-");
  absl::ConsumeSuffix(&text, "U");
  int base = 10;
  if (text.size() > 1 && text[0] == '0') {
    const char mark = absl::ascii_tolower(text[1]);
    if (mark != 'x' && (is_negative || (mark != 'f' && mark != 'd')))
      return std::nullopt;
    base = 16;
    text.remove_prefix(2);
  }
  uint64_t value = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return is_negative ? -value : value;
}

absl::StatusOr<Module> ParseModule(std::string_view text) {
  return Parser(text).Parse();
}

}  // namespace tenon::kernels::cuda::emulator
