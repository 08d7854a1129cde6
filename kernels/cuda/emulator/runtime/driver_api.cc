// The one call of the driver's that kernels' host code makes, which it finds
// through the runtime. The limits are those that cuda.h gives for it.

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cstdint>
#include <cstring>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "kernels/cuda/emulator/machine/tensor_map.h"
#include "kernels/cuda/emulator/runtime/card.h"

namespace tenon::kernels::cuda::emulator {
namespace {

// Which limit a map breaks, or null.
const char* BrokenLimit(const TensorMap& map) {
  if (map.address % 16 != 0) return "an address that is no multiple of 16";
  for (int axis = 0; axis < map.rank; ++axis) {
    if (map.sizes[axis] == 0 || map.sizes[axis] > uint64_t{1} << 32)
      return "a size out of range";
    if (map.box[axis] == 0 || map.box[axis] > 256) return "a box out of range";
    if (axis > 0 && (map.strides[axis] % 16 != 0 || map.strides[axis] >> 40))
      return "a stride that is too large, or no multiple of 16";
  }
  const uint64_t row_bytes = map.box[0] * map.strides[0];
  if (row_bytes % 16 != 0) return "a box whose rows are no multiple of 16";
  if (map.swizzle_bytes != 16 && row_bytes != map.swizzle_bytes)
    return "a box whose rows are not as long as the swizzle";
  return nullptr;
}

// A card only refuses a bad map, and CuTe goes on without it. Here it is a
// fault.
CUresult EncodeTensorMap(CUtensorMap* result, CUtensorMapDataType type,
                         cuuint32_t rank, void* address,
                         const cuuint64_t* sizes, const cuuint64_t* strides,
                         const cuuint32_t* box, const cuuint32_t* steps,
                         CUtensorMapInterleave interleave,
                         CUtensorMapSwizzle swizzle,
                         CUtensorMapL2promotion /*promotion*/,
                         CUtensorMapFloatOOBfill fill) {
  const auto refuse = [](std::string_view what) {
    Card::Locked()->Fault(absl::StrCat("a tensor map with ", what));
    return CUDA_ERROR_INVALID_VALUE;
  };
  if ((type != CU_TENSOR_MAP_DATA_TYPE_FLOAT16 &&
       type != CU_TENSOR_MAP_DATA_TYPE_BFLOAT16) ||
      interleave != CU_TENSOR_MAP_INTERLEAVE_NONE ||
      swizzle > CU_TENSOR_MAP_SWIZZLE_128B ||
      fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) {
    return refuse("an option that is not emulated");
  }
  if (rank == 0 || rank > TensorMap::kMaxRank)
    return refuse("a rank out of range");
  TensorMap map = {.address = reinterpret_cast<uint64_t>(address),
                   .rank = static_cast<uint16_t>(rank),
                   .swizzle_bytes = static_cast<uint16_t>(16 << swizzle)};
  for (cuuint32_t axis = 0; axis < rank; ++axis) {
    if (steps[axis] != 1) return refuse("an option that is not emulated");
    map.strides[axis] = axis == 0 ? sizeof(uint16_t) : strides[axis - 1];
    map.sizes[axis] = sizes[axis];
    map.box[axis] = box[axis] > UINT16_MAX ? 0 : box[axis];
  }
  if (const char* limit = BrokenLimit(map)) return refuse(limit);
  *result = {};
  std::memcpy(result, &map, sizeof(map));
  return CUDA_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" cudaError_t cudaGetDriverEntryPointByVersion(
    const char* name, void** function, unsigned /*version*/,
    unsigned long long /*flags*/,  // NOLINT(google-runtime-int)
    cudaDriverEntryPointQueryResult* found) {
  if (std::string_view(name) != "cuTensorMapEncodeTiled") {
    return Card::Locked()->Fault(
        absl::StrCat("a call of ", name, ", which it does not emulate"));
  }
  constexpr decltype(&cuTensorMapEncodeTiled) kEncode = EncodeTensorMap;
  *function = reinterpret_cast<void*>(kEncode);
  if (found != nullptr) *found = cudaDriverEntryPointSuccess;
  return cudaSuccess;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace tenon::kernels::cuda::emulator
