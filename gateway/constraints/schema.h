// Reads a JSON schema, and refuses what no grammar of ours would enforce.

#ifndef TENON_GATEWAY_CONSTRAINTS_SCHEMA_H_
#define TENON_GATEWAY_CONSTRAINTS_SCHEMA_H_

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "gateway/constraints/count.h"
#include "gateway/constraints/json_value.h"
#include "gateway/constraints/languages.h"
#include "gateway/constraints/numbers.h"
#include "gateway/constraints/regex.h"
#include "gateway/text/ordered_json.h"

namespace tenon::gateway {

// One schema or subschema. A value must meet each member that concerns its
// type, and a null pointer allows anything. Views are into the JSON.
struct Schema {
  std::string path;

  // From allOf and $ref. Each anyOf, oneOf, enum and const is one of these too.
  // No schema reaches itself through them and `branches` alone.
  std::vector<const Schema*> all_of;
  // Whether any member below is set.
  bool constrains = false;

  // A schema with branches has nothing else.
  std::vector<const Schema*> branches;
  bool only_one_branch = false;

  JsonTypes types = kAnyType;
  std::optional<std::vector<JsonValue>> values;
  absl::flat_hash_set<std::string> value_texts;

  NumberRange number;
  Language text = Language::kAnything;
  Count length;

  bool shapes_arrays = false;
  std::vector<const Schema*> first_items;
  const Schema* other_items = nullptr;
  Count items;
  bool unique_items = false;

  bool shapes_objects = false;
  std::optional<std::vector<std::string_view>> property_order;
  absl::flat_hash_map<std::string_view, const Schema*> properties;
  std::vector<std::pair<Occurrences, const Schema*>> pattern_properties;
  const Schema* other_properties = nullptr;
  const Schema* property_names = nullptr;
  std::vector<std::string_view> required;
  Count property_count;
};

// The first is the root. They point to each other, and to the JSON, which must
// outlive them.
using Schemas = std::deque<Schema>;

// Errors are those of BadPath. `path` is where `json` is in the request.
absl::Status ReadSchemas(const OrderedJson& json, std::string_view path,
                         Languages& languages, Schemas& schemas);

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_CONSTRAINTS_SCHEMA_H_
