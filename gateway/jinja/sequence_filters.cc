#include "gateway/jinja/sequence_filters.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "gateway/jinja/attributes.h"
#include "gateway/jinja/budget.h"
#include "gateway/jinja/error.h"
#include "gateway/jinja/operators.h"
#include "gateway/jinja/predicates.h"
#include "gateway/jinja/printing.h"
#include "gateway/jinja/strings.h"

namespace tenon::gateway::jinja {
namespace {

using Type = Value::Type;

// Follows a path such as "function.name". None is the item itself.
Value Follow(Value item, const Value& path, const Value& fallback = {}) {
  Budget::Spend(1);
  if (path.is_none()) return item;
  if (!path.is_string()) return GetItem(item, path);
  for (const std::string_view part : absl::StrSplit(path.string(), '.')) {
    uint32_t index = 0;
    item = GetItem(item, absl::SimpleAtoi(part, &index) ? Value(int64_t{index})
                                                        : Value(part));
    if (item.is_undefined() && !fallback.is_none()) item = fallback;
  }
  return item;
}

// Pairs each item with what it is compared by.
Value::Entries WithKeys(const Value& subject, const Value& path,
                        const Value& case_sensitive) {
  const Value list = subject.ToList();
  Value::Entries keyed;
  for (const Value& item : list.items()) {
    Value key = Follow(item, path);
    if (key.is_string() && !case_sensitive.IsTrue()) {
      key = ChangeCase(key.string(), Case::kLower);
    }
    keyed.emplace_back(std::move(key), item);
  }
  return keyed;
}

Value Sort(Value::Entries keyed, const Value& reverse) {
  const std::string_view before = reverse.IsTrue() ? ">" : "<";
  std::ranges::stable_sort(keyed, [&](const auto& a, const auto& b) {
    return !Equal(a.first, b.first) && Compare(before, a.first, b.first);
  });
  std::vector<Value> items;
  for (auto& [key, item] : keyed) items.push_back(std::move(item));
  return items;
}

Value Items(const Value& dict) {
  std::vector<Value> pairs;
  if (!dict.is_undefined()) {
    for (const auto& [key, value] : dict.entries()) {
      pairs.push_back(Value({key, value}, Type::kTuple));
    }
  }
  return {std::move(pairs), Type::kGenerator};
}

Arguments Drop(size_t count, const Arguments& arguments) {
  return {{arguments.positional.begin() + count, arguments.positional.end()},
          arguments.named};
}

Value Select(const Value& subject, const Arguments& arguments, bool keep,
             bool by_attribute) {
  std::vector<Value> kept;
  if (!subject.IsTrue()) return {kept, Type::kGenerator};
  const std::vector<Value>& given = arguments.positional;
  if (by_attribute && given.empty()) Fail("the attribute's name is missing");
  const Value path = by_attribute ? given[0] : Value();
  const size_t test = by_attribute ? 1 : 0;
  const Arguments rest = Drop(std::min(test + 1, given.size()), arguments);
  const Value list = subject.ToList();
  for (const Value& item : list.items()) {
    const Value tested = Follow(item, path);
    const bool passes = test < given.size()
                            ? ApplyTest(given[test].string(), tested, rest)
                            : tested.IsTrue();
    if (passes == keep) kept.push_back(item);
  }
  return {std::move(kept), Type::kGenerator};
}

Value Join(const Value& subject, const Arguments& arguments) {
  const auto [separator, path] =
      arguments.Bind({{"d", ""}, {"attribute", Value()}});
  const Value list = subject.ToList();
  const Value between = ToString(separator);
  std::string text;
  for (const Value& item : list.items()) {
    if (&item != list.items().data()) AppendText(between.string(), text);
    AppendText(ToString(Follow(item, path)).string(), text);
  }
  return text;
}

Value Sum(const Value& subject, const Arguments& arguments) {
  auto [path, sum] = arguments.Bind({{"attribute", Value()}, {"start", 0}});
  const Value list = subject.ToList();
  for (const Value& item : list.items()) {
    sum = Arithmetic("+", sum, Follow(item, path));
  }
  return sum;
}

Value Extreme(const Value::Entries& keyed, std::string_view better) {
  if (keyed.empty()) return Value::Undefined({});
  size_t best = 0;
  for (size_t i = 1; i < keyed.size(); ++i) {
    if (Compare(better, keyed[i].first, keyed[best].first)) best = i;
  }
  return keyed[best].second;
}

Value Unique(const Value::Entries& keyed) {
  Value::Entries seen;
  std::vector<Value> items;
  for (const auto& [key, item] : keyed) {
    SetEntry(key, {}, seen);
    if (seen.size() > items.size()) items.push_back(item);
  }
  return {std::move(items), Type::kGenerator};
}

Value Reversed(const Value& subject) {
  if (subject.is_string()) return Reverse(subject.string());
  return {Slice(subject.ToList(), {}, {}, -1).items(),
          subject.type() == Type::kGenerator ? Type::kList : Type::kGenerator};
}

}  // namespace

std::optional<Value> ApplySequenceFilter(std::string_view name,
                                         const Value& subject,
                                         const Arguments& arguments) {
  if (name == "select" || name == "selectattr" || name == "reject" ||
      name == "rejectattr") {
    return Select(subject, arguments, name.starts_with("select"),
                  name.ends_with("attr"));
  }
  if (name == "join") return Join(subject, arguments);
  if (name == "sum") return Sum(subject, arguments);
  if (name == "sort") {
    const auto [reverse, case_sensitive, path] =
        arguments.Bind({{"reverse", false},
                        {"case_sensitive", false},
                        {"attribute", Value()}});
    return Sort(WithKeys(subject, path, case_sensitive), reverse);
  }
  if (name == "dictsort") {
    const auto [case_sensitive, by, reverse] = arguments.Bind(
        {{"case_sensitive", false}, {"by", "key"}, {"reverse", false}});
    if (!subject.is_dict()) subject.FailAsNot("a dict");
    const bool by_value = by.string() == "value";
    if (!by_value && by.string() != "key") Fail("sort by key or by value");
    return Sort(WithKeys(Items(subject), by_value, case_sensitive), reverse);
  }
  if (name == "min" || name == "max" || name == "unique") {
    const auto [case_sensitive, path] =
        arguments.Bind({{"case_sensitive", false}, {"attribute", Value()}});
    const Value::Entries keyed = WithKeys(subject, path, case_sensitive);
    if (name == "unique") return Unique(keyed);
    return Extreme(keyed, name == "min" ? "<" : ">");
  }
  if (name == "items" || name == "reverse") {
    arguments.ExpectNone();
    return name == "items" ? Items(subject) : Reversed(subject);
  }
  if (name == "first" || name == "last") {
    arguments.ExpectNone();
    if (name == "first") return GetItem(subject.ToList(1), 0);
    if (subject.type() == Type::kGenerator) subject.FailAsNot("a list");
    return GetItem(subject.is_string() ? subject : subject.ToList(), -1);
  }
  return std::nullopt;
}

Value Map(const Value& subject, const Arguments& arguments,
          Value (*apply)(std::string_view, const Value&, const Arguments&)) {
  std::vector<Value> results;
  if (!subject.IsTrue()) return {results, Type::kGenerator};
  const Value list = subject.ToList();
  if (arguments.positional.empty()) {
    const auto [path, fallback] =
        arguments.Bind({{"attribute"}, {"default", Value()}});
    for (const Value& item : list.items()) {
      results.push_back(Follow(item, path, fallback));
    }
  } else {
    const std::string_view filter = arguments.positional[0].string();
    if (filter == "map") Fail("map cannot apply map");
    const Arguments rest = Drop(1, arguments);
    for (const Value& item : list.items()) {
      results.push_back(apply(filter, item, rest));
    }
  }
  return {std::move(results), Type::kGenerator};
}

}  // namespace tenon::gateway::jinja
