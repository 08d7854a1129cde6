// Which element of a matrix each of a lane's values is, for the tensor-core
// instructions. fragments_test.cc holds these to NVIDIA's CuTe, because a
// misreading that a kernel and the emulator shared would otherwise pass.

#ifndef TENON_KERNELS_CUDA_EMULATOR_INSTRUCTIONS_FRAGMENTS_H_
#define TENON_KERNELS_CUDA_EMULATOR_INSTRUCTIONS_FRAGMENTS_H_

#include <cstdint>

namespace tenon::kernels::cuda::emulator {

struct Element {
  int row;
  int column;
};

// For mma.m16n8k16, which computes a[16, 16] · b[16, 8] + c[16, 8]. A register
// of a or b holds two consecutive values. In a wgmma, each warp holds its 16
// rows of a, and every 8 columns of them in c, in the same way.
constexpr Element ElementOfA(int lane, int value) {
  return {lane / 4 + value / 2 % 2 * 8,
          lane % 4 * 2 + value % 2 + value / 4 * 8};
}
constexpr Element ElementOfB(int lane, int value) {
  return {lane % 4 * 2 + value % 2 + value / 2 * 8, lane / 4};
}
constexpr Element ElementOfC(int lane, int value) {
  return {lane / 4 + value / 2 * 8, lane % 4 * 2 + value % 2};
}

// For ldmatrix.x4 and stmatrix.x4. The row is the lane that gave its address.
constexpr Element ElementOfLoad(int lane, int value, bool transposed) {
  const int first_row = value / 2 * 8;
  const int across = lane % 4 * 2 + value % 2;
  return transposed ? Element{first_row + across, lane / 4}
                    : Element{first_row + lane / 4, across};
}

// Where a byte of shared memory lies if the pieces of 16 in each run of
// `swizzle_bytes` are permuted. That is 32, 64 or 128, or 16 for no swizzle.
constexpr uint64_t Swizzled(uint64_t address, uint64_t swizzle_bytes) {
  return address ^ (address >> 3 & (swizzle_bytes - 16));
}

// How a wgmma finds an operand of 16-bit elements in shared memory.
struct MatrixDescriptor {
  explicit constexpr MatrixDescriptor(uint64_t bits)
      : start((bits & 0x3FFF) << 4),
        leading_offset((bits >> 16 & 0x3FFF) << 4),
        stride_offset((bits >> 32 & 0x3FFF) << 4),
        base_offset(bits >> 49 & 7),
        swizzle_bytes(bits >> 62 == 0 ? 16 : 256 >> (bits >> 62)) {}

  // `row` runs along m or n. Consecutive elements are consecutive in k, or if
  // `transposed`, in rows.
  constexpr uint64_t AddressOf(uint64_t row, uint64_t k,
                               bool transposed) const {
    const bool swizzles = swizzle_bytes != 16;
    uint64_t offset = 0;
    if (!transposed) {
      offset = row % 8 * swizzle_bytes + row / 8 * stride_offset + k % 8 * 2 +
               k / 8 * (swizzles ? 16 : leading_offset);
    } else {
      offset = row * 2 % swizzle_bytes + k % 8 * swizzle_bytes +
               row * 2 / swizzle_bytes *
                   (swizzles ? leading_offset : stride_offset) +
               k / 8 * (swizzles ? stride_offset : leading_offset);
    }
    return Swizzled(start + offset, swizzle_bytes);
  }

  uint64_t start;
  uint64_t leading_offset;
  uint64_t stride_offset;
  uint64_t base_offset;
  uint64_t swizzle_bytes;
};

}  // namespace tenon::kernels::cuda::emulator

#endif  // TENON_KERNELS_CUDA_EMULATOR_INSTRUCTIONS_FRAGMENTS_H_
