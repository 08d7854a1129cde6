#ifndef TENON_KERNELS_CUDA_EMULATOR_MACHINE_TENSOR_MAP_H_
#define TENON_KERNELS_CUDA_EMULATOR_MACHINE_TENSOR_MAP_H_

#include <array>
#include <cstdint>

namespace tenon::kernels::cuda::emulator {

// What the emulator keeps in a CUtensorMap, whose real layout is not public: a
// tensor in global memory, and the box of it that a TMA copy takes. The first
// dimension is the contiguous one.
struct TensorMap {
  static constexpr uint64_t kMagic = 0x70614D726F736E54;
  static constexpr int kMaxRank = 5;

  uint64_t magic = kMagic;
  // CuTe clears a bit here, to work around a fault of the driver's.
  uint64_t unused = 0;
  uint64_t address = 0;
  // In bytes. The first is the size of an element.
  std::array<uint64_t, kMaxRank> strides{};
  std::array<uint64_t, kMaxRank> sizes{};
  std::array<uint16_t, kMaxRank> box{};
  uint16_t rank = 0;
  // As in Swizzled.
  uint16_t swizzle_bytes = 16;
};

}  // namespace tenon::kernels::cuda::emulator

#endif  // TENON_KERNELS_CUDA_EMULATOR_MACHINE_TENSOR_MAP_H_
