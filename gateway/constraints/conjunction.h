#ifndef TENON_GATEWAY_CONSTRAINTS_CONJUNCTION_H_
#define TENON_GATEWAY_CONSTRAINTS_CONJUNCTION_H_

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "gateway/constraints/json_value.h"
#include "gateway/constraints/languages.h"
#include "gateway/constraints/schema.h"

namespace tenon::gateway {

// The schemas that one value must fit at once. References, allOf and keywords
// beside an anyOf all come down to this.
class Conjunction {
 public:
  // Null pointers are passed over.
  Conjunction(const std::vector<const Schema*>& schemas, Languages& languages);

  // Those that constrain, each once, with the parts of every `all_of`.
  const std::vector<const Schema*>& schemas() const { return schemas_; }

  // The first that has branches, or null.
  const Schema* Choice() const;
  // With `branches` in the place of Choice().
  Conjunction Choose(const std::vector<const Schema*>& branches) const;
  // Fails unless it can tell that no value fits two branches of Choice().
  absl::Status CheckBranchesExclusive() const;

  // These all leave choices out of account.
  JsonTypes Types() const;
  NumberRange Numbers() const;
  Count Narrowest(Count Schema::* count) const;
  // The strings that fit the patterns and formats.
  Language Patterns() const;
  Conjunction Item(size_t index) const;
  Conjunction Property(std::string_view name) const;

  // The values that fit, if an enum or const lists them.
  using Values = std::optional<std::vector<const JsonValue*>>;
  absl::StatusOr<Values> ListedValues() const;

 private:
  // Those that fit the enums, consts and types.
  Values Candidates() const;
  // False where it cannot tell by looking `levels` objects deep.
  bool Impossible(int levels, int choices) const;

  Languages* languages_;
  std::vector<const Schema*> schemas_;
};

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_CONSTRAINTS_CONJUNCTION_H_
