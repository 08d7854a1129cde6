#include "gateway/text/ordered_json.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "nlohmann/json.hpp"

namespace tenon::gateway {
namespace {

// Gathers the values of all open arrays and objects on one stack, so that each
// is made once, at its final size.
class Builder final : public nlohmann::json_sax<OrderedJson> {
 public:
  OrderedJson TakeResult() {
    return values_.empty() ? OrderedJson() : std::move(values_.back());
  }

  bool null() override { return Push(nullptr); }
  bool boolean(bool value) override { return Push(value); }
  bool number_integer(int64_t value) override { return Push(value); }
  bool number_unsigned(uint64_t value) override { return Push(value); }
  bool number_float(double value, const std::string& /*text*/) override {
    return Push(value);
  }
  bool string(std::string& value) override { return Push(std::move(value)); }
  bool key(std::string& value) override { return Push(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_array(size_t /*size*/) override { return Open(); }
  bool start_object(size_t /*size*/) override { return Open(); }

  bool end_array() override {
    OrderedJson::array_t array;
    array.reserve(values_.size() - starts_.back());
    for (size_t i = starts_.back(); i < values_.size(); ++i) {
      array.push_back(std::move(values_[i]));
    }
    return Close(std::move(array));
  }

  bool end_object() override {
    OrderedJson::object_t object;
    object.reserve((values_.size() - starts_.back()) / 2);
    absl::flat_hash_map<std::string_view, OrderedJson*> members;
    for (size_t i = starts_.back(); i < values_.size(); i += 2) {
      const auto& name = values_[i].get_ref<const std::string&>();
      OrderedJson*& member = members[name];
      if (member == nullptr)
        member = &object.emplace_back(name, nullptr).second;
      *member = std::move(values_[i + 1]);
    }
    return Close(std::move(object));
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const OrderedJson::exception& /*error*/) override {
    return false;
  }

 private:
  bool Push(OrderedJson value) {
    values_.push_back(std::move(value));
    return true;
  }

  bool Open() {
    starts_.push_back(values_.size());
    return true;
  }

  bool Close(OrderedJson container) {
    values_.resize(starts_.back());
    starts_.pop_back();
    return Push(std::move(container));
  }

  // In an object, keys and values take turns.
  std::vector<OrderedJson> values_;
  std::vector<size_t> starts_;
};

}  // namespace

OrderedJson ParseOrderedJson(std::string_view text) {
  Builder builder;
  OrderedJson::sax_parse(text, &builder);
  return builder.TakeResult();
}

}  // namespace tenon::gateway
