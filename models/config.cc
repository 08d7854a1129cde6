#include "models/config.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/json.h"
#include "common/mapped_file.h"
#include "common/status.h"
#include "nlohmann/json.hpp"

namespace tenon::models {
namespace {

constexpr int64_t kMaxSize = 1 << 24;

}  // namespace

struct Config::Document {
  Json json;
  std::string origin;
  absl::Status status;
};

absl::StatusOr<Config> Config::Read(const std::string& path) {
  TENON_ASSIGN_OR_RETURN(const MappedFile file, MappedFile::Open(path));
  return Parse(file.contents(), path);
}

absl::StatusOr<Config> Config::Parse(std::string_view text,
                                     std::string origin) {
  absl::StatusOr<Json> json = ParseJson(text);
  TENON_RETURN_IF_ERROR(WithContext(json.status(), origin));
  if (!json->is_object()) return InvalidArgument(origin, ": not a JSON object");
  const auto document = std::make_shared<Document>();
  document->json = *std::move(json);
  document->origin = std::move(origin);
  return Config(document, &document->json, "");
}

bool Config::Has(std::string_view key) const {
  const Json* field = Find(key);
  return field != nullptr && !(field->is_object() && field->empty());
}

int64_t Config::Size(std::string_view key, std::optional<int64_t> fallback) {
  const Json* field = Find(key);
  if (field == nullptr && fallback) return *fallback;
  if (field != nullptr && field->is_number_unsigned()) {
    const auto size = field->get<uint64_t>();
    if (size >= 1 && size <= kMaxSize) return size;
  }
  RefuseValue(key, absl::StrCat("an integer from 1 to ", kMaxSize));
  return 1;
}

double Config::Number(std::string_view key, std::optional<double> fallback) {
  const Json* field = Find(key);
  if (field == nullptr && fallback) return *fallback;
  if (field != nullptr && field->is_number()) {
    const auto number = field->get<double>();
    if (number >= std::numeric_limits<float>::min() &&
        number <= std::numeric_limits<float>::max()) {
      return number;
    }
  }
  RefuseValue(key, "a positive number");
  return 1;
}

bool Config::Flag(std::string_view key, bool fallback) {
  const Json* field = Find(key);
  if (field == nullptr) return fallback;
  if (field->is_boolean()) return field->get<bool>();
  RefuseValue(key, "true or false");
  return fallback;
}

std::string Config::Text(std::string_view key,
                         const std::optional<std::string>& fallback) {
  const Json* field = Find(key);
  if (field == nullptr && fallback) return *fallback;
  if (field != nullptr && field->is_string()) return field->get<std::string>();
  RefuseValue(key, "a string");
  return "";
}

std::vector<std::string> Config::Texts(std::string_view key) {
  const Json* field = Find(key);
  if (field == nullptr) return {};
  if (field->is_array() &&
      std::all_of(field->begin(), field->end(),
                  [](const Json& item) { return item.is_string(); })) {
    return field->get<std::vector<std::string>>();
  }
  RefuseValue(key, "a list of strings");
  return {};
}

Config Config::Section(std::string_view key) {
  const Json* field = Find(key);
  if (field != nullptr && !field->is_object()) {
    RefuseValue(key, "an object");
    field = nullptr;
  }
  return {document_, field, absl::StrCat(prefix_, key, ".")};
}

void Config::Refuse(std::string_view key, std::string_view problem) {
  document_->status.Update(
      InvalidArgument(document_->origin, ": '", prefix_, key, "' ", problem));
}

const absl::Status& Config::status() const { return document_->status; }

const Json* Config::Find(std::string_view key) const {
  if (object_ == nullptr) return nullptr;
  const auto field = object_->find(key);
  return field == object_->end() || field->is_null() ? nullptr : &*field;
}

void Config::RefuseValue(std::string_view key, std::string_view expected) {
  const Json* field = Find(key);
  const std::string found =
      field == nullptr
          ? "missing"
          : field->dump(-1, ' ', /*ensure_ascii=*/true).substr(0, 60);
  Refuse(key, absl::StrCat("must be ", expected, ", but is ", found));
}

}  // namespace tenon::models
