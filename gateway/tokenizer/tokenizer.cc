#include "gateway/tokenizer/tokenizer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/status.h"
#include "gateway/tokenizer/bpe.h"
#include "gateway/tokenizer/byte_level.h"
#include "gateway/tokenizer/component.h"

namespace tenon::gateway {
namespace {

absl::StatusOr<std::unique_ptr<WordModel>> LoadModel(JsonField config) {
  // Early files, GPT-2's among them, do not state the type.
  if (!config["type"].present() && config["merges"].present()) {
    return LoadBpe(config);
  }
  TENON_ASSIGN_OR_RETURN(const std::string_view type, config["type"].String());
  if (type == "BPE") return LoadBpe(config);
  return Unsupported(config["type"], "BPE");
}

absl::Status CheckDecoder(JsonField config) {
  TENON_ASSIGN_OR_RETURN(const std::string_view type, config["type"].String());
  if (type == "ByteLevel") return absl::OkStatus();
  return Unsupported(config["type"], "ByteLevel");
}

absl::Status TooManyTokens(size_t max_tokens) {
  return absl::OutOfRangeError(
      absl::StrCat("the text has more than ", max_tokens, " tokens"));
}

}  // namespace

absl::StatusOr<Tokenizer> Tokenizer::Load(const std::string& path) {
  TENON_ASSIGN_OR_RETURN(const auto document, JsonDocument::ReadFile(path));
  absl::StatusOr<Tokenizer> tokenizer = FromJson(document.root());
  if (!tokenizer.ok()) return WithContext(tokenizer.status(), path);
  return tokenizer;
}

absl::StatusOr<std::optional<Tokenizer>> Tokenizer::LoadFromCheckpoint(
    const std::string& folder) {
  absl::StatusOr<Tokenizer> tokenizer = Load(folder + "/tokenizer.json");
  if (absl::IsNotFound(tokenizer.status())) return std::nullopt;
  return tokenizer;
}

absl::StatusOr<Tokenizer> Tokenizer::FromJson(JsonField config) {
  Tokenizer result;
  TENON_ASSIGN_OR_RETURN(result.model_, LoadModel(config["model"]));
  TENON_ASSIGN_OR_RETURN(result.normalize_,
                         LoadNormalizer(config["normalizer"]));
  TENON_ASSIGN_OR_RETURN(result.split_words_,
                         LoadPreTokenizer(config["pre_tokenizer"]));
  TENON_ASSIGN_OR_RETURN(result.framing_,
                         LoadPostProcessor(config["post_processor"]));
  TENON_RETURN_IF_ERROR(CheckDecoder(config["decoder"]));
  TENON_ASSIGN_OR_RETURN(std::vector<AddedToken> added_tokens,
                         LoadAddedTokens(config["added_tokens"]));

  result.model_->ForEachToken([&](std::string_view text, int32_t id) {
    result.DefineToken(id, text, /*special=*/false);
  });
  for (AddedToken& token : added_tokens) {
    if (token.normalized) result.normalize_(token.content);
    result.DefineToken(token.id, token.content, token.special);
    AddedTokenFinder& finder =
        token.normalized ? result.normalized_tokens_ : result.raw_tokens_;
    finder.Add(std::move(token));
  }
  return result;
}

void Tokenizer::DefineToken(int32_t id, std::string_view text, bool special) {
  if (id >= size()) tokens_.resize(id + 1);
  const std::string bytes = FromByteLevel(text);
  tokens_[id] = {.offset = static_cast<uint32_t>(token_bytes_.size()),
                 .size = static_cast<uint32_t>(bytes.size()),
                 .piece_size = static_cast<uint32_t>(text.size()),
                 .special = special};
  token_bytes_ += bytes;
  token_bytes_ += text;
  longest_token_ = std::max(longest_token_, text.size());
}

absl::StatusOr<std::vector<int32_t>> Tokenizer::Encode(
    std::string_view text, const EncodeOptions& options) const {
  if (!IsValidUtf8(text)) return InvalidArgument("the text is not valid UTF-8");
  std::vector<int32_t> ids;
  if (options.add_special_tokens) ids = framing_.before;
  TENON_RETURN_IF_ERROR(
      raw_tokens_.Split(text, ids, [&](std::string_view stretch) {
        return EncodeBetweenRawTokens(stretch, options.max_tokens, ids);
      }));
  if (options.add_special_tokens) {
    ids.insert(ids.end(), framing_.after.begin(), framing_.after.end());
  }
  if (ids.size() > options.max_tokens) return TooManyTokens(options.max_tokens);
  return ids;
}

absl::Status Tokenizer::EncodeBetweenRawTokens(
    std::string_view text, size_t max_tokens, std::vector<int32_t>& ids) const {
  const auto encode_word = [&](std::string_view word) {
    // Refuses an enormous word before memory is spent on merging it.
    if (ids.size() + word.size() / longest_token_ > max_tokens) {
      return TooManyTokens(max_tokens);
    }
    model_->Encode(word, ids);
    return absl::OkStatus();
  };
  std::string normalized(text);
  normalize_(normalized);
  return normalized_tokens_.Split(normalized, ids,
                                  [&](std::string_view stretch) {
                                    return split_words_(stretch, encode_word);
                                  });
}

std::string_view Tokenizer::Bytes(int32_t id) const {
  if (id < 0 || id >= size()) return {};
  return {token_bytes_.data() + tokens_[id].offset, tokens_[id].size};
}

std::string_view Tokenizer::Piece(int32_t id) const {
  if (id < 0 || id >= size()) return {};
  const Token& token = tokens_[id];
  return {token_bytes_.data() + token.offset + token.size, token.piece_size};
}

std::string Tokenizer::Decode(std::span<const int32_t> ids,
                              bool skip_special_tokens) const {
  IncrementalDecoder decoder(*this, skip_special_tokens);
  std::string text;
  for (const int32_t id : ids) decoder.Append(id, text);
  decoder.Finish(text);
  return text;
}

bool Tokenizer::IsSpecial(int32_t id) const {
  return id >= 0 && id < size() && tokens_[id].special;
}

}  // namespace tenon::gateway
