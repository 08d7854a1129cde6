#include "gateway/tokenizer/added_tokens.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "common/status.h"
#include "gateway/text/utf8.h"
#include "gateway/tokenizer/component.h"
#include "gateway/tokenizer/regex.h"

namespace tenon::gateway {
namespace {

bool IsIn(const Regex& character_class, std::string_view character) {
  return !character.empty() &&
         character_class.Find(character, 0).value_or(std::nullopt).has_value();
}

bool IsSpace(std::string_view character) {
  static const absl::NoDestructor<Regex> kSpace(
      Regex::Compile(R"(\s)").value());
  return IsIn(*kSpace, character);
}

bool IsWordCharacter(std::string_view character) {
  static const absl::NoDestructor<Regex> kWord(
      Regex::Compile(R"([\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}])")
          .value());
  return IsIn(*kWord, character);
}

absl::StatusOr<AddedToken> LoadAddedToken(JsonField entry) {
  AddedToken token;
  TENON_ASSIGN_OR_RETURN(token.id, entry["id"].Integer(0, kMaxTokenId));
  TENON_ASSIGN_OR_RETURN(token.content, entry["content"].String());
  TENON_ASSIGN_OR_RETURN(token.special, entry["special"].BoolOr(false));
  TENON_ASSIGN_OR_RETURN(token.normalized,
                         entry["normalized"].BoolOr(!token.special));
  TENON_ASSIGN_OR_RETURN(token.single_word, entry["single_word"].BoolOr(false));
  TENON_ASSIGN_OR_RETURN(token.lstrip, entry["lstrip"].BoolOr(false));
  TENON_ASSIGN_OR_RETURN(token.rstrip, entry["rstrip"].BoolOr(false));
  return token;
}

}  // namespace

absl::StatusOr<std::vector<AddedToken>> LoadAddedTokens(JsonField list) {
  std::vector<AddedToken> tokens;
  if (!list.present()) return tokens;
  TENON_RETURN_IF_ERROR(
      list.ForEachElement([&](JsonField entry) -> absl::Status {
        TENON_ASSIGN_OR_RETURN(tokens.emplace_back(), LoadAddedToken(entry));
        return absl::OkStatus();
      }));
  return tokens;
}

void AddedTokenFinder::Add(AddedToken token) {
  if (token.content.empty()) return;
  first_bytes_.set(static_cast<uint8_t>(token.content[0]));
  int32_t node = 0;
  for (const char byte : token.content) {
    node = edges_.try_emplace({node, byte}, edges_.size() + 1).first->second;
  }
  token_at_node_[node] = std::move(token);
}

const AddedToken* AddedTokenFinder::LongestPrefix(std::string_view text) const {
  if (!first_bytes_[static_cast<uint8_t>(text[0])]) return nullptr;
  const AddedToken* longest = nullptr;
  int32_t node = 0;
  for (const char byte : text) {
    const auto edge = edges_.find({node, byte});
    if (edge == edges_.end()) break;
    node = edge->second;
    const auto token = token_at_node_.find(node);
    if (token != token_at_node_.end()) longest = &token->second;
  }
  return longest;
}

absl::Status AddedTokenFinder::Split(
    std::string_view text, std::vector<int32_t>& ids,
    absl::FunctionRef<absl::Status(std::string_view)> on_other_text) const {
  size_t done = 0;
  for (size_t position = 0; position < text.size();) {
    const AddedToken* token = LongestPrefix(text.substr(position));
    if (token == nullptr) {
      ++position;
      continue;
    }
    size_t begin = position;
    position += token->content.size();
    if (token->single_word && (IsWordCharacter(CharacterBefore(text, begin)) ||
                               IsWordCharacter(CharacterAt(text, position)))) {
      continue;
    }
    while (token->lstrip && begin > done &&
           IsSpace(CharacterBefore(text, begin))) {
      begin -= CharacterBefore(text, begin).size();
    }
    if (begin > done) {
      TENON_RETURN_IF_ERROR(on_other_text(text.substr(done, begin - done)));
    }
    ids.push_back(token->id);
    done = token->rstrip ? std::max(done, position) : position;
    while (token->rstrip && IsSpace(CharacterAt(text, done))) {
      done += CharacterAt(text, done).size();
    }
  }
  if (done == text.size()) return absl::OkStatus();
  return on_other_text(text.substr(done));
}

}  // namespace tenon::gateway
