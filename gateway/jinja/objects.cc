#include "gateway/jinja/objects.h"

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gateway/jinja/attributes.h"
#include "gateway/jinja/error.h"
#include "gateway/jinja/operators.h"
#include "gateway/jinja/printing.h"
#include "gateway/text/utf8.h"

namespace tenon::gateway::jinja {
namespace {

// As in Jinja's sandbox.
constexpr size_t kMaxRange = 100'000;
constexpr size_t kMaxMessageBytes = 1000;
constexpr size_t kMaxTimeBytes = 1024;
// About what an object takes on the heap.
constexpr size_t kObjectBytes = 128;

class Function : public Object {
 public:
  explicit Function(std::function<Value(const Arguments&)> function)
      : function_(std::move(function)) {}

  Value Call(const Arguments& arguments) const override {
    return function_(arguments);
  }

 private:
  Reservation reservation_{kObjectBytes};
  std::function<Value(const Arguments&)> function_;
};

class Namespace : public Object {
 public:
  Namespace(Value::Entries& entries, Reservation& reservation)
      : entries_(entries), reservation_(reservation) {}

  std::string_view type_name() const override { return "namespace"; }
  bool is_callable() const override { return false; }

  std::optional<Value> Attribute(const Value& name) const override {
    // Jinja's sandbox hides these.
    if (name.string().starts_with('_')) return std::nullopt;
    for (const auto& [key, value] : entries_) {
      if (Equal(key, name)) return value;
    }
    return std::nullopt;
  }

  void SetAttribute(const Value& name, const Value& value) const override {
    const size_t before = entries_.capacity();
    SetEntry(name, value, entries_);
    reservation_.Grow((entries_.capacity() - before) * sizeof(entries_[0]));
  }

 private:
  Value::Entries& entries_;
  Reservation& reservation_;
};

class Loop : public Object {
 public:
  Loop(Value list, size_t index) : list_(std::move(list)), index_(index) {}

  std::string_view type_name() const override { return "loop"; }

  std::optional<Value> Attribute(const Value& attribute) const override {
    const std::string_view name = attribute.string();
    const size_t length = list_.Length();
    if (name == "index") return index_ + 1;
    if (name == "index0") return index_;
    if (name == "revindex") return length - index_;
    if (name == "revindex0") return length - index_ - 1;
    if (name == "first") return index_ == 0;
    if (name == "last") return index_ + 1 == length;
    if (name == "length") return length;
    if (name == "depth") return 1;
    if (name == "depth0") return 0;
    if (name == "previtem" && index_ > 0) return Element(list_, index_ - 1);
    if (name == "nextitem") return Element(list_, index_ + 1);
    if (name == "changed") Fail("loop.changed is not supported");
    if (name != "cycle") return std::nullopt;
    return MakeFunction([index = index_](const Arguments& arguments) {
      if (arguments.positional.empty()) Fail("there is nothing to cycle over");
      return arguments.positional[index % arguments.positional.size()];
    });
  }

 private:
  Reservation reservation_{kObjectBytes};
  Value list_;
  size_t index_;
};

Value Range(const Arguments& arguments) {
  const auto [first, second, step] =
      arguments.Bind({{"start"}, {"stop", Value()}, {"step", 1}});
  const int64_t stop = (second.is_none() ? first : second).integer();
  if (step.integer() == 0) Fail("the step of a range cannot be zero");
  std::vector<Value> numbers;
  for (__int128 i = second.is_none() ? 0 : first.integer();
       step.integer() > 0 ? i < stop : i > stop; i += step.integer()) {
    if (numbers.size() == kMaxRange) {
      Fail("a range has more than ", kMaxRange, " numbers");
    }
    numbers.emplace_back(static_cast<int64_t>(i));
  }
  return {std::move(numbers), Value::Type::kRange};
}

Value MakeDict(const Arguments& arguments) {
  Value::Entries entries;
  if (arguments.positional.size() > 1) Fail("expected at most one argument");
  for (const Value& source : arguments.positional) {
    const Value list = source.ToList();
    for (const Value& item : list.items()) {
      if (source.is_dict()) {
        SetEntry(item, GetItem(source, item), entries);
      } else {
        if (item.Length() != 2) Fail("expected pairs");
        SetEntry(GetItem(item, 0), GetItem(item, 1), entries);
      }
    }
  }
  for (const auto& [name, value] : arguments.named) {
    SetEntry(name, value, entries);
  }
  return Value::Dict(std::move(entries));
}

Value RaiseException(const Arguments& arguments) {
  const Value message = ToString(arguments.Bind({{"message"}})[0]);
  Fail(ToValidUtf8(message.string().substr(0, kMaxMessageBytes)));
}

Value FormatNow(const Arguments& arguments) {
  const std::string format(arguments.Bind({{"format"}})[0].string());
  Budget::SpendOnScan(format.size() + kMaxTimeBytes);
  // Python, not C, gives these their meaning.
  for (size_t at = format.find('%'); at < format.size() - 1;
       at = format.find('%', at + 2)) {
    if (format[at + 1] == 'f' || format[at + 1] == 'z' ||
        format[at + 1] == 'Z') {
      Fail("the time field ", format.substr(at, 2), " is not supported");
    }
  }
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  char text[kMaxTimeBytes];
  const size_t size = std::strftime(text, sizeof(text), format.c_str(), &local);
  if (size == 0 && !format.empty()) Fail("the formatted time is too long");
  return ToValidUtf8({text, size});
}

}  // namespace

Value MakeFunction(std::function<Value(const Arguments&)> function) {
  return Value::Of(std::make_shared<Function>(std::move(function)), {});
}

Value MakeLoop(const Value& list, size_t index) {
  return Value::Of(std::make_shared<Loop>(list, index), list);
}

std::optional<Value> Globals::Find(std::string_view name) {
  if (name == "range") return MakeFunction(Range);
  if (name == "dict") return MakeFunction(MakeDict);
  if (name == "raise_exception") return MakeFunction(RaiseException);
  if (name == "strftime_now") return MakeFunction(FormatNow);
  if (name == "namespace") {
    return MakeFunction([this](const Arguments& arguments) {
      Value::Entries& entries =
          namespaces_.emplace_back(MakeDict(arguments).entries());
      reservation_.Grow(kObjectBytes + entries.size() * sizeof(entries[0]));
      return Value::Of(std::make_shared<Namespace>(entries, reservation_), {});
    });
  }
  for (const std::string_view unsupported :
       {"caller", "cycler", "joiner", "lipsum", "varargs"}) {
    if (name == unsupported) Fail(Quote(name), " is not supported");
  }
  return std::nullopt;
}

}  // namespace tenon::gateway::jinja
