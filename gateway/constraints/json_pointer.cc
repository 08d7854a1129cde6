#include "gateway/constraints/json_pointer.h"

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "gateway/text/utf8.h"
#include "nlohmann/json.hpp"

namespace tenon::gateway {
namespace {

constexpr size_t kMaxKeyBytesInPath = 64;

std::string DecodePercents(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    std::string byte;
    if (text[i] == '%' && i + 2 < text.size() &&
        absl::HexStringToBytes(text.substr(i + 1, 2), &byte)) {
      decoded += byte;
      i += 2;
    } else {
      decoded += text[i];
    }
  }
  return decoded;
}

}  // namespace

JsonPlace JsonPlace::Member(std::string_view key,
                            const OrderedJson& member) const {
  return {
      &member,
      absl::StrCat(path, ".", ToValidUtf8(key.substr(0, kMaxKeyBytesInPath)))};
}

JsonPlace JsonPlace::Element(size_t index) const {
  return {&(*json)[index], absl::StrCat(path, "[", index, "]")};
}

bool HasOwnBase(const OrderedJson& json) {
  for (const char* keyword : {"$id", "id"}) {
    const auto id = json.find(keyword);
    if (id != json.end() && id->is_string() &&
        !id->get_ref<const std::string&>().starts_with('#')) {
      return true;
    }
  }
  return false;
}

std::optional<JsonPlace> FollowPointer(JsonPlace root,
                                       std::string_view reference,
                                       WorkBudget& budget) {
  if (reference == "#") return root;
  if (!reference.starts_with("#/") || !budget.Spend(reference.size())) {
    return std::nullopt;
  }
  JsonPlace place = std::move(root);
  // Each search of an object goes through all its members.
  budget.Spend(place.json->size());
  const std::string pointer = DecodePercents(reference.substr(2));
  for (const std::string_view token : absl::StrSplit(pointer, '/')) {
    const std::string key =
        absl::StrReplaceAll(token, {{"~1", "/"}, {"~0", "~"}});
    const OrderedJson& parent = *place.json;
    if (const auto member = parent.find(key); member != parent.end()) {
      place = place.Member(key, *member);
    } else if (size_t index = 0; parent.is_array() &&
                                 absl::SimpleAtoi(key, &index) &&
                                 index < parent.size()) {
      place = place.Element(index);
    } else {
      return std::nullopt;
    }
    if (!budget.Spend(place.json->size()) || HasOwnBase(*place.json))
      return std::nullopt;
  }
  return place;
}

}  // namespace tenon::gateway
