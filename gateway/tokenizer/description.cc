#include "gateway/tokenizer/description.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "absl/strings/substitute.h"
#include "common/mapped_file.h"
#include "common/status.h"
#include "gateway/text/json_writer.h"
#include "gateway/text/utf8.h"
#include "gateway/tokenizer/component.h"
#include "gateway/tokenizer/vocab_file.h"

namespace tenon::gateway {
namespace {

// The classes of transformers whose settings change the stages.
enum class Family { kOther, kBert, kMpnet, kByteLevel, kLlama };

struct Settings {
  JsonField tokenizer;  // tokenizer_config.json
  JsonField model;      // config.json

  // The class that AutoTokenizer would use, or else the model's type.
  std::string_view ClassName() const {
    for (const JsonField name :
         {tokenizer["tokenizer_class"], model["tokenizer_class"],
          model["model_type"]}) {
      if (name.is_string()) return absl::StripSuffix(*name.String(), "Fast");
    }
    return "";
  }

  Family family() const {
    const std::string_view name = ClassName();
    if (name == "BertTokenizer" || name == "DistilBertTokenizer" ||
        name == "bert" || name == "distilbert") {
      return Family::kBert;
    }
    if (name == "MPNetTokenizer" || name == "mpnet") return Family::kMpnet;
    if (name == "GPT2Tokenizer" || name == "RobertaTokenizer" ||
        name == "gpt2" || name == "roberta") {
      return Family::kByteLevel;
    }
    // Mistral and Phi-3 name this class too, but are loaded without it.
    if (name == "LlamaTokenizer" && model["model_type"].Equals(R"("llama")")) {
      return Family::kLlama;
    }
    return Family::kOther;
  }

  // A special token is written as a string or as an added token.
  std::string_view Token(std::string_view role,
                         std::string_view fallback = "") const {
    const JsonField token = tokenizer[role];
    return (token.is_string() ? token : token["content"])
        .String()
        .value_or(fallback);
  }
};

std::string JsonString(std::string_view text) {
  std::string json;
  AppendJsonString(text, json);
  return json;
}

absl::StatusOr<JsonField> Keep(std::string_view json,
                               TokenizerDescription& description) {
  TENON_ASSIGN_OR_RETURN(JsonDocument document, JsonDocument::Parse(json));
  return description.documents.emplace_back(std::move(document)).root();
}

absl::Status ApplyBertSettings(JsonField settings,
                               TokenizerDescription& description) {
  TENON_ASSIGN_OR_RETURN(const bool lowercase,
                         settings["do_lower_case"].BoolOr(true));
  TENON_ASSIGN_OR_RETURN(const bool strip_accents,
                         settings["strip_accents"].BoolOr(lowercase));
  TENON_ASSIGN_OR_RETURN(const bool ideographs,
                         settings["tokenize_chinese_chars"].BoolOr(true));
  TENON_ASSIGN_OR_RETURN(
      description.normalizer,
      Keep(absl::Substitute(
               R"({"type": "BertNormalizer", "clean_text": true,
                   "lowercase": $0, "strip_accents": $1,
                   "handle_chinese_chars": $2})",
               lowercase, strip_accents, ideographs),
           description));
  return absl::OkStatus();
}

absl::Status ApplyByteLevelSettings(JsonField settings,
                                    TokenizerDescription& description) {
  if (!settings["add_prefix_space"].present() ||
      !description.pre_tokenizer["type"].Equals(R"("ByteLevel")")) {
    return absl::OkStatus();
  }
  TENON_ASSIGN_OR_RETURN(const bool prefix,
                         settings["add_prefix_space"].Bool());
  TENON_ASSIGN_OR_RETURN(
      description.pre_tokenizer,
      Keep(absl::Substitute(R"({"type": "ByteLevel", "add_prefix_space": $0})",
                            prefix),
           description));
  return absl::OkStatus();
}

absl::Status ApplyLlamaSettings(JsonField settings,
                                TokenizerDescription& description) {
  // Some byte-level checkpoints name the class by mistake.
  if (!description.model["byte_fallback"].Equals("true")) {
    return absl::OkStatus();
  }
  TENON_ASSIGN_OR_RETURN(const bool prefix,
                         settings["add_prefix_space"].BoolOr(true));
  TENON_ASSIGN_OR_RETURN(const bool legacy, settings["legacy"].BoolOr(false));
  const std::string json = absl::Substitute(
      R"({"pre_tokenizer": {"type": "Metaspace", "replacement": "▁",
            "add_prefix_space": $0, "prepend_scheme": "$1", "split": false},
          "decoder": {"type": "Sequence", "decoders": [
            {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
            {"type": "ByteFallback"}, {"type": "Fuse"},
            {"type": "Strip", "content": " ", "start": $2, "stop": 0}]}})",
      prefix, legacy ? "always" : "first", prefix ? 1 : 0);
  TENON_ASSIGN_OR_RETURN(const JsonField stages, Keep(json, description));
  description.normalizer = stages["normalizer"];
  description.pre_tokenizer = stages["pre_tokenizer"];
  description.decoder = stages["decoder"];
  return absl::OkStatus();
}

absl::Status ApplyAddedTokens(JsonField by_id,
                              std::vector<AddedToken>& tokens) {
  if (!by_id.present()) return absl::OkStatus();
  return by_id.ForEachMember([&](std::string_view key,
                                 JsonField entry) -> absl::Status {
    int32_t id = 0;
    if (!absl::SimpleAtoi(key, &id) || id < 0 || id > kMaxTokenId) {
      return entry.Invalid("must have a token id as its key");
    }
    TENON_ASSIGN_OR_RETURN(tokens.emplace_back(), LoadAddedToken(entry, id));
    return absl::OkStatus();
  });
}

// Makes a token of the vocabulary special, unless it is an added token already.
void AddSpecialToken(std::string_view content, bool lstrip,
                     TokenizerDescription& description) {
  const JsonField id = description.model["vocab"][content];
  const auto& tokens = description.added_tokens;
  if (content.empty() || !id.present() ||
      std::ranges::find(tokens, content, &AddedToken::content) !=
          tokens.end()) {
    return;
  }
  // Loading the model reports an id that is not valid.
  description.added_tokens.push_back(
      {.id = static_cast<int32_t>(id.Integer(0, kMaxTokenId).value_or(0)),
       .content = std::string(content),
       .special = true,
       .lstrip = lstrip});
}

struct Role {
  std::string_view name;
  std::string_view bert_default;
  std::string_view mpnet_default;
};
constexpr Role kUnknown = {"unk_token", "[UNK]", "[UNK]"};
constexpr Role kStart = {"cls_token", "[CLS]", "<s>"};
constexpr Role kSeparator = {"sep_token", "[SEP]", "</s>"};
constexpr Role kMask = {"mask_token", "[MASK]", "<mask>"};
constexpr Role kRoles[] = {kUnknown,      kStart,
                           kSeparator,    kMask,
                           {"bos_token"}, {"pad_token", "[PAD]", "<pad>"},
                           {"eos_token"}};

std::string_view TokenFor(const Role& role, const Settings& settings) {
  const Family family = settings.family();
  if (family == Family::kBert) {
    return settings.Token(role.name, role.bert_default);
  }
  return settings.Token(role.name,
                        family == Family::kMpnet ? role.mpnet_default : "");
}

absl::Status ApplySettings(const Settings& settings,
                           TokenizerDescription& description) {
  TENON_RETURN_IF_ERROR(ApplyAddedTokens(
      settings.tokenizer["added_tokens_decoder"], description.added_tokens));
  const Family family = settings.family();
  for (const Role& role : kRoles) {
    AddSpecialToken(TokenFor(role, settings),
                    family == Family::kMpnet && role.name == kMask.name,
                    description);
  }
  switch (family) {
    case Family::kBert:
    case Family::kMpnet:
      if (!description.model["max_input_chars_per_word"].present()) break;
      return ApplyBertSettings(settings.tokenizer, description);
    case Family::kByteLevel:
      return ApplyByteLevelSettings(settings.tokenizer, description);
    case Family::kLlama:
      return ApplyLlamaSettings(settings.tokenizer, description);
    case Family::kOther:
      break;
  }
  return absl::OkStatus();
}

absl::StatusOr<TokenizerDescription> DescribeVocabFile(
    std::string_view contents, const Settings& settings) {
  const Family family = settings.family();
  if (family != Family::kBert && family != Family::kMpnet) {
    return absl::NotFoundError("the file is not BERT's or MPNet's");
  }
  TENON_ASSIGN_OR_RETURN(const std::string vocabulary,
                         VocabFileToJson(contents, settings.model["vocab_size"]
                                                       .Integer(1, kMaxTokenId)
                                                       .value_or(kMaxTokenId)));
  TENON_ASSIGN_OR_RETURN(
      JsonDocument document,
      JsonDocument::Parse(absl::Substitute(
          R"({"pre_tokenizer": {"type": "BertPreTokenizer"},
              "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": true},
              "model": {"type": "WordPiece", "continuing_subword_prefix": "##",
                "max_input_chars_per_word": 100, "unk_token": $0,
                "vocab": $1}})",
          JsonString(TokenFor(kUnknown, settings)), vocabulary)));
  TENON_ASSIGN_OR_RETURN(auto description,
                         TokenizerDescription::FromJson(document.root()));
  description.documents.push_back(std::move(document));

  const auto id_of = [&](const Role& role) -> absl::StatusOr<int64_t> {
    const std::string_view token = TokenFor(role, settings);
    const JsonField id = description.model["vocab"][token];
    if (id.present()) return id.Integer(0, kMaxTokenId);
    return InvalidArgument("it lacks the ", role.name, " ", Quote(token));
  };
  TENON_ASSIGN_OR_RETURN(const int64_t start, id_of(kStart));
  TENON_ASSIGN_OR_RETURN(const int64_t separator, id_of(kSeparator));
  TENON_ASSIGN_OR_RETURN(
      description.post_processor,
      Keep(absl::Substitute(
               R"({"type": "$0Processing", "cls": ["", $1], "sep": ["", $2]})",
               family == Family::kBert ? "Bert" : "Roberta", start, separator),
           description));
  return description;
}

// NotFound if the folder has neither file, or only the vocab.txt of a class
// whose stages are not known. Such a model is still served with token ids.
absl::StatusOr<TokenizerDescription> ReadFiles(const std::string& folder,
                                               const Settings& settings) {
  std::string path = folder + "/tokenizer.json";
  absl::StatusOr<TokenizerDescription> description;
  if (auto document = JsonDocument::ReadFile(path); document.ok()) {
    description = TokenizerDescription::FromJson(document->root());
    if (description.ok()) description->documents.push_back(*document);
  } else {
    if (!absl::IsNotFound(document.status())) return document.status();
    path = folder + "/vocab.txt";
    TENON_ASSIGN_OR_RETURN(const MappedFile file, MappedFile::Open(path));
    description = DescribeVocabFile(file.contents(), settings);
  }
  TENON_RETURN_IF_ERROR(WithContext(description.status(), path));
  description->path = path;
  return description;
}

// A missing file counts as empty.
absl::StatusOr<JsonDocument> ReadSettings(const std::string& path) {
  absl::StatusOr<JsonDocument> document = JsonDocument::ReadFile(path);
  if (absl::IsNotFound(document.status())) return JsonDocument::Parse("{}");
  return document;
}

}  // namespace

absl::StatusOr<TokenizerDescription> TokenizerDescription::FromJson(
    JsonField file) {
  TENON_ASSIGN_OR_RETURN(std::vector<AddedToken> added_tokens,
                         LoadAddedTokens(file["added_tokens"]));
  return TokenizerDescription{.normalizer = file["normalizer"],
                              .pre_tokenizer = file["pre_tokenizer"],
                              .model = file["model"],
                              .post_processor = file["post_processor"],
                              .decoder = file["decoder"],
                              .added_tokens = std::move(added_tokens)};
}

absl::StatusOr<std::optional<TokenizerDescription>>
TokenizerDescription::FromCheckpoint(const std::string& folder) {
  const std::string settings_path = folder + "/tokenizer_config.json";
  TENON_ASSIGN_OR_RETURN(const auto tokenizer_config,
                         ReadSettings(settings_path));
  TENON_ASSIGN_OR_RETURN(const auto config,
                         ReadSettings(folder + "/config.json"));
  const Settings settings = {tokenizer_config.root(), config.root()};
  absl::StatusOr<TokenizerDescription> description =
      ReadFiles(folder, settings);
  if (absl::IsNotFound(description.status())) return std::nullopt;
  TENON_RETURN_IF_ERROR(description.status());
  TENON_RETURN_IF_ERROR(
      WithContext(ApplySettings(settings, *description), settings_path));
  TENON_ASSIGN_OR_RETURN(const auto sentence_config,
                         ReadSettings(folder + "/sentence_bert_config.json"));
  description->lowercase =
      sentence_config.root()["do_lower_case"].Equals("true");
  return *std::move(description);
}

}  // namespace tenon::gateway
