#ifndef TENON_GATEWAY_JINJA_VALUE_H_
#define TENON_GATEWAY_JINJA_VALUE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tenon::gateway::jinja {

class Object;

// A Python value. Immutable, and cheap to copy. Containers nest no deeper than
// kMaxNesting, so recursing over one is safe.
class Value {
 public:
  enum class Type : uint8_t {
    kNone,
    kUndefined,
    kBool,
    kInt,
    kFloat,
    kString,
    kDict,
    kObject,
    // The rest have items().
    kList,
    kTuple,
    kRange,
    kView,       // Of a dict's keys, values or items.
    kGenerator,  // Always true, without a length, and used up by iteration.
  };
  using Entries = std::vector<std::pair<Value, Value>>;

  Value() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  Value(bool value) : type_(Type::kBool), integer_(value) {}
  Value(int64_t value) : type_(Type::kInt), integer_(value) {}
  Value(int value) : Value(int64_t{value}) {}
  Value(size_t value) : Value(static_cast<int64_t>(value)) {}
  Value(double value) : type_(Type::kFloat), real_(value) {}
  // Text must be valid UTF-8.
  Value(std::string text);
  Value(std::string_view text) : Value(std::string(text)) {}
  Value(const char* text) : Value(std::string(text)) {}
  Value(std::vector<Value> items, Type type = Type::kList);
  // NOLINTEND(google-explicit-constructor)

  // Out of line, because inlining them triples the size of the interpreter.
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  // Stands for the missing variable, attribute or element `name`.
  static Value Undefined(const Value& name);
  // A string that HTML-escapes whatever is added to it, as `safe` makes.
  static Value Markup(std::string text);
  // The keys must be distinct.
  static Value Dict(Entries entries);
  // `held` is the most deeply nested value that the object keeps alive.
  static Value Of(std::shared_ptr<const Object> object, const Value& held);

  Type type() const { return type_; }
  std::string_view type_name() const;
  bool is_none() const { return type_ == Type::kNone; }
  bool is_undefined() const { return type_ == Type::kUndefined; }
  bool is_integral() const {
    return type_ == Type::kBool || type_ == Type::kInt;
  }
  bool is_number() const { return is_integral() || type_ == Type::kFloat; }
  bool is_string() const { return type_ == Type::kString; }
  bool is_markup() const { return is_string() && integer_ != 0; }
  bool is_dict() const { return type_ == Type::kDict; }
  bool has_items() const { return type_ >= Type::kList; }
  bool is_iterable() const {
    return has_items() || is_dict() || is_string() || is_undefined();
  }

  // These fail for a value of another type. A bool is an integer, and an
  // integer a real.
  int64_t integer() const;
  double real() const;
  std::string_view string() const;
  const std::vector<Value>& items() const;
  const Entries& entries() const;
  const Object& object() const;

  bool IsTrue() const;
  bool IsSameAs(const Value& other) const;
  size_t Length() const;
  // A list of the first `limit` things that a loop over this value would see.
  Value ToList(size_t limit = SIZE_MAX) const;

  // Fails with "expected `what`", or with the name of what is undefined.
  [[noreturn]] void FailAsNot(std::string_view what) const;

 private:
  void Contain(const Value& part);

  Type type_ = Type::kNone;
  int nesting_ = 0;
  union {
    int64_t integer_ = 0;
    double real_;
  };
  std::shared_ptr<const void> payload_;
};

// Appends to a list or a string whose final size is unknown, within the budget.
void Append(Value item, std::vector<Value>& items);
void AppendText(std::string_view piece, std::string& text);

struct Parameter {
  std::string_view name;
  std::optional<Value> fallback;  // Empty if the argument is required.
};

struct Arguments {
  // Matches the arguments to parameters as Python does:
  //   const auto [old, count] = arguments.Bind({{"old"}, {"count", -1}});
  template <size_t N>
  std::array<Value, N> Bind(const Parameter (&parameters)[N]) const {
    std::array<Value, N> values;
    BindTo(parameters, values);
    return values;
  }
  void BindTo(std::span<const Parameter> parameters,
              std::span<Value> values) const;
  void ExpectNone() const { BindTo({}, {}); }

  std::vector<Value> positional;
  std::vector<std::pair<std::string_view, Value>> named;
};

// A value with behaviour: a function, a macro, a namespace or a loop.
class Object {
 public:
  virtual ~Object() = default;

  virtual std::string_view type_name() const { return "function"; }
  virtual bool is_callable() const { return true; }
  virtual Value Call(const Arguments& arguments) const;
  virtual std::optional<Value> Attribute(const Value& name) const;
  virtual void SetAttribute(const Value& name, const Value& value) const;
};

}  // namespace tenon::gateway::jinja

#endif  // TENON_GATEWAY_JINJA_VALUE_H_
