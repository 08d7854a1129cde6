#ifndef TENON_COMMON_DTYPE_H_
#define TENON_COMMON_DTYPE_H_

#include <cstdint>
#include <string_view>

namespace tenon {

// An element type. The numbers are those of the DType in graph.proto.
enum class DType { kF32 = 1, kF16 = 2, kBF16 = 3, kI32 = 4 };

constexpr int64_t SizeOf(DType dtype) {
  return dtype == DType::kF16 || dtype == DType::kBF16 ? 2 : 4;
}

constexpr bool IsFloat(DType dtype) { return dtype != DType::kI32; }

// The name that PyTorch uses.
constexpr std::string_view NameOf(DType dtype) {
  switch (dtype) {
    case DType::kF32:
      return "float32";
    case DType::kF16:
      return "float16";
    case DType::kBF16:
      return "bfloat16";
    case DType::kI32:
      return "int32";
  }
  return "unknown";
}

}  // namespace tenon

#endif  // TENON_COMMON_DTYPE_H_
