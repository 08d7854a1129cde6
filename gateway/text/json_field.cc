#include "gateway/text/json_field.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/cord.h"
#include "absl/strings/strip.h"
#include "gateway/text/utf8.h"
#include "nlohmann/json.hpp"

namespace tenon::gateway {
namespace {

constexpr std::string_view kFieldPayload = "tenon/gateway/field";

// Unlike the library's destructor, this needs no memory, of which a large
// answer may have left none.
void Dismantle(Json& json) {
  if (!json.is_structured()) return;
  for (Json& child : json) Dismantle(child);
  json.clear();
}

std::shared_ptr<const Json> Share(Json json) {
  return {new Json(std::move(json)), [](Json* root) {
            Dismantle(*root);
            delete root;
          }};
}

// Searching once for an error is cheaper than carrying a path with each of a
// million good values.
std::optional<std::string> FindPath(const Json& from, const Json* target) {
  if (&from == target) return "";
  if (!from.is_structured()) return std::nullopt;
  size_t index = 0;
  for (auto child = from.begin(); child != from.end(); ++child, ++index) {
    if (const std::optional<std::string> rest = FindPath(*child, target)) {
      return from.is_object() ? absl::StrCat(".", child.key(), *rest)
                              : absl::StrCat("[", index, "]", *rest);
    }
  }
  return std::nullopt;
}

// Takes one from `room` for each value. False if it runs out.
bool Fits(const Json& json, size_t& room) {
  if (room == 0) return false;
  --room;
  return !json.is_structured() ||
         std::all_of(json.begin(), json.end(),
                     [&](const Json& child) { return Fits(child, room); });
}

}  // namespace

absl::Status BlameField(std::string_view field, absl::Status status) {
  status.SetPayload(kFieldPayload, absl::Cord(field));
  return status;
}

std::optional<std::string> BlamedField(const absl::Status& status) {
  const auto field = status.GetPayload(kFieldPayload);
  if (!field) return std::nullopt;
  return std::string(*field);
}

JsonField JsonField::operator[](std::string_view key) const {
  if (!missing_key_.empty()) return *this;
  const auto member = value_->find(key);
  if (member == value_->end()) return {root_, value_, key};
  return {root_, &*member};
}

JsonField JsonField::at(size_t index) const {
  if (!missing_key_.empty()) return *this;
  if (!is_array() || index >= value_->size()) return {root_, value_, "[]"};
  return {root_, &(*value_)[index]};
}

bool JsonField::present() const {
  return missing_key_.empty() && !value_->is_null();
}

bool JsonField::is_string() const { return present() && value_->is_string(); }
bool JsonField::is_array() const { return present() && value_->is_array(); }
bool JsonField::is_object() const { return present() && value_->is_object(); }

bool JsonField::Equals(std::string_view json) const {
  const absl::StatusOr<Json> other = ParseJson(json);
  return present() && other.ok() && *value_ == *other;
}

bool JsonField::HasMoreValuesThan(size_t limit) const {
  return present() && !Fits(*value_, limit);
}

absl::StatusOr<bool> JsonField::Bool() const {
  if (present() && value_->is_boolean()) return value_->get<bool>();
  return Invalid("must be true or false");
}

absl::StatusOr<bool> JsonField::BoolOr(bool fallback) const {
  return present() ? Bool() : fallback;
}

absl::StatusOr<int64_t> JsonField::Integer(int64_t min, int64_t max) const {
  if (present() && value_->is_number_integer()) {
    const auto value = value_->get<int64_t>();
    const bool wrapped = value < 0 && value_->is_number_unsigned();
    if (!wrapped && value >= min && value <= max) return value;
  }
  // Some writers spell every number with a point, as in 50.0.
  if (present() && value_->is_number_float()) {
    const auto value = value_->get<double>();
    if (value == std::trunc(value) && std::abs(value) <= 0x1p53 &&
        value >= min && value <= max) {
      return static_cast<int64_t>(value);
    }
  }
  return Invalid("must be an integer from ", min, " to ", max);
}

absl::StatusOr<uint64_t> JsonField::Bits64() const {
  if (present() && value_->is_number_integer()) return value_->get<uint64_t>();
  return Invalid("must be an integer of at most 64 bits");
}

absl::StatusOr<double> JsonField::Number(double min, double max) const {
  if (present() && value_->is_number()) {
    const auto value = value_->get<double>();
    if (value >= min && value <= max) return value;
  }
  return Invalid("must be a number from ", min, " to ", max);
}

absl::StatusOr<std::string_view> JsonField::String() const {
  if (is_string()) return value_->get_ref<const std::string&>();
  return Invalid("must be a string");
}

absl::StatusOr<size_t> JsonField::ArraySize() const {
  if (is_array()) return value_->size();
  return Invalid("must be an array");
}

absl::Status JsonField::ForEachElement(
    absl::FunctionRef<absl::Status(JsonField)> visit) const {
  TENON_RETURN_IF_ERROR(ArraySize().status());
  for (const Json& element : *value_) {
    TENON_RETURN_IF_ERROR(visit({root_, &element}));
  }
  return absl::OkStatus();
}

absl::Status JsonField::ForEachMember(
    absl::FunctionRef<absl::Status(std::string_view, JsonField)> visit) const {
  if (!is_object()) return Invalid("must be an object");
  for (const auto& [key, member] : value_->get_ref<const Json::object_t&>()) {
    TENON_RETURN_IF_ERROR(visit(key, {root_, &member}));
  }
  return absl::OkStatus();
}

absl::Status JsonField::Complain(std::string_view complaint) const {
  std::string full_path = FindPath(*root_, value_).value_or("");
  if (!missing_key_.empty()) absl::StrAppend(&full_path, ".", missing_key_);
  const std::string_view path = absl::StripPrefix(full_path, ".");
  return BlameField(
      path.substr(0, path.find_first_of(".[")),
      InvalidArgument(Quote(path), present() ? " " : " is missing; it ",
                      complaint));
}

absl::StatusOr<JsonDocument> JsonDocument::Parse(std::string_view text) {
  TENON_ASSIGN_OR_RETURN(Json json, ParseJson(text));
  if (!json.is_object()) return InvalidArgument("expected a JSON object");
  return JsonDocument(Share(std::move(json)));
}

absl::StatusOr<JsonDocument> JsonDocument::ReadFile(const std::string& path) {
  TENON_ASSIGN_OR_RETURN(Json json, ReadJsonFile(path));
  if (!json.is_object()) {
    return InvalidArgument(path, ": expected a JSON object");
  }
  return JsonDocument(Share(std::move(json)));
}

}  // namespace tenon::gateway
