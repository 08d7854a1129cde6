// The arithmetic that mma and wgmma share.

#ifndef TENON_KERNELS_CUDA_EMULATOR_INSTRUCTIONS_TENSOR_CORES_H_
#define TENON_KERNELS_CUDA_EMULATOR_INSTRUCTIONS_TENSOR_CORES_H_

#include <immintrin.h>

#include <bit>
#include <cstdint>

#include "kernels/cuda/emulator/instructions/fragments.h"
#include "kernels/cuda/emulator/machine/program.h"
#include "kernels/cuda/emulator/machine/warp.h"

namespace tenon::kernels::cuda::emulator {

inline bool RequireWholeWarp(Warp& warp, LaneMask mask) {
  if (mask == kEveryLane) return true;
  warp.Fail("a tensor-core instruction in a warp that lacks lanes",
            std::countr_zero(mask));
  return false;
}

// Gathers a matrix of 16-bit floats from the warp's registers.
template <typename Half, auto kElementOf, int kRows, int kColumns>
void Gather(const Warp& warp, const Register* registers,
            float (&matrix)[kRows][kColumns]) {
#pragma GCC unroll 8
  for (int value = 0; value < kRows * kColumns / kLanes; ++value) {
    const Words<uint32_t>& pairs = warp[registers[value / 2]];
#pragma GCC unroll 32
    for (int lane = 0; lane < kLanes; ++lane) {
      const Element element = kElementOf(lane, value);
      matrix[element.row][element.column] =
          Half::Widen(pairs[lane] >> value % 2 * 16);
    }
  }
}

// The four registers of `d` receive a · b plus those of `c`. It sums in fp32 in
// the order of k. A card's order and rounding are its own.
inline void MultiplyAdd(const Warp& warp, const float (&a)[16][16],
                        const float (&b)[16][8], const Register* c,
                        const Register* d) {
  float product[16][8];
  for (int row = 0; row < 16; ++row) {
    __m256 sums = _mm256_setzero_ps();
    for (int k = 0; k < 16; ++k) {
      sums = _mm256_fmadd_ps(_mm256_set1_ps(a[row][k]), _mm256_loadu_ps(b[k]),
                             sums);
    }
    _mm256_storeu_ps(product[row], sums);
  }
  Words<float> results[4];
#pragma GCC unroll 4
  for (int value = 0; value < 4; ++value) {
    const Words<float>& addends = warp[c[value]];
#pragma GCC unroll 32
    for (int lane = 0; lane < kLanes; ++lane) {
      const Element element = ElementOfC(lane, value);
      results[value][lane] = ToWord(FromWord<float>(addends[lane]) +
                                    product[element.row][element.column]);
    }
  }
  for (int value = 0; value < 4; ++value) warp[d[value]] = results[value];
}

}  // namespace tenon::kernels::cuda::emulator

#endif  // TENON_KERNELS_CUDA_EMULATOR_INSTRUCTIONS_TENSOR_CORES_H_
