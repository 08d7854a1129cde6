#ifndef TENON_BENCHMARKS_LOADGEN_RECORD_WRITER_H_
#define TENON_BENCHMARKS_LOADGEN_RECORD_WRITER_H_

#include <concepts>
#include <cstdint>
#include <ostream>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "benchmarks/loadgen/clock.h"

namespace tenon::loadgen {

// Writes records in MLPerf's ":::MLLOG {...}" form, one on each line.
class RecordWriter {
 public:
  enum class Level { kInfo, kWarning, kError };

  // A value as JSON text.
  struct Value {
    // NOLINTBEGIN(google-explicit-constructor)
    Value(std::string_view text);
    Value(const char* text) : Value(std::string_view(text)) {}
    Value(const std::string& text) : Value(std::string_view(text)) {}
    Value(bool flag) : json(flag ? "true" : "false") {}
    Value(std::integral auto number) : json(absl::StrCat(number)) {}
    Value(double number);
    Value(const std::vector<int32_t>& numbers);
    // NOLINTEND(google-explicit-constructor)

    std::string json;
  };

  // `out` must outlive this object.
  explicit RecordWriter(std::ostream& out) : out_(out) {}

  void Add(std::string_view key, const Value& value, Level level = Level::kInfo,
           std::source_location where = std::source_location::current());

 private:
  std::ostream& out_;
  Nanos start_ = Clock().Now();
};

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_RECORD_WRITER_H_
