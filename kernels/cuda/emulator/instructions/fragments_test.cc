// Holds the emulator's fragment layouts to NVIDIA's own description in CuTe,
// which maps a lane and the number of its value to a place in the operand.

#include "kernels/cuda/emulator/instructions/fragments.h"

#include <cstdint>

#include "cute/tensor.hpp"
#include "gtest/gtest.h"

namespace tenon::kernels::cuda::emulator {
namespace {

template <typename Layout, typename PlaceOf>
int CountDifferences(Layout layout, PlaceOf place_of) {
  EXPECT_EQ(int{cute::size<0>(layout)}, 32);
  int differences = 0;
  for (int lane = 0; lane < 32; ++lane) {
    for (int value = 0; value < cute::size<1>(layout); ++value)
      differences += layout(lane, value) != place_of(lane, value);
  }
  return differences;
}

template <typename Operation>
int MmaDifferences() {
  using Traits = cute::MMA_Traits<Operation>;
  // CuTe's a and c are column-major, and its b is row-major.
  const auto column_major = [](auto element_of) {
    return [=](int lane, int value) {
      return element_of(lane, value).row + 16 * element_of(lane, value).column;
    };
  };
  const auto place_in_b = [](int lane, int value) {
    return 8 * ElementOfB(lane, value).row + ElementOfB(lane, value).column;
  };
  return CountDifferences(typename Traits::ALayout(),
                          column_major(ElementOfA)) +
         CountDifferences(typename Traits::BLayout(), place_in_b) +
         CountDifferences(typename Traits::CLayout(), column_major(ElementOfC));
}

// A copy's layouts count bits.
template <typename Operation>
int LoadDifferences(bool transposed) {
  using Traits = cute::Copy_Traits<Operation>;
  return CountDifferences(typename Traits::DstLayout(), [&](int lane, int bit) {
    const Element element = ElementOfLoad(lane, bit / 16, transposed);
    return typename Traits::SrcLayout()(element.row,
                                        16 * element.column + bit % 16);
  });
}

TEST(FragmentsTest, MmaEqualsCuTes) {
  EXPECT_EQ(MmaDifferences<cute::SM80_16x8x16_F32BF16BF16F32_TN>(), 0);
  EXPECT_EQ(MmaDifferences<cute::SM80_16x8x16_F32F16F16F32_TN>(), 0);
}

TEST(FragmentsTest, LdmatrixEqualsCuTes) {
  EXPECT_EQ(LoadDifferences<cute::SM75_U32x4_LDSM_N>(false), 0);
  EXPECT_EQ(LoadDifferences<cute::SM75_U16x8_LDSM_T>(true), 0);
}

TEST(FragmentsTest, StmatrixEqualsCuTes) {
  using Traits = cute::Copy_Traits<cute::SM90_U32x4_STSM_N>;
  EXPECT_EQ(CountDifferences(Traits::SrcLayout(),
                             [](int lane, int bit) {
                               const Element element =
                                   ElementOfLoad(lane, bit / 16, false);
                               return Traits::DstLayout()(
                                   element.row, 16 * element.column + bit % 16);
                             }),
            0);
}

TEST(FragmentsTest, WgmmaRegistersEqualCuTes) {
  // Both are column-major, with 64 rows.
  for (int thread = 0; thread < 128; ++thread) {
    const int first_row = thread / 32 * 16;
    for (int value = 0; value < 8; ++value) {
      const Element a = ElementOfA(thread % 32, value);
      ASSERT_EQ(cute::GMMA::ALayout_64x16()(thread, value),
                first_row + a.row + 64 * a.column);
    }
    for (int value = 0; value < 48; ++value) {
      const Element c = ElementOfC(thread % 32, value % 4);
      ASSERT_EQ(cute::GMMA::CLayout_64xN<96>()(thread, value),
                first_row + c.row + 64 * (value / 4 * 8 + c.column));
    }
  }
}

// Lets CuTe lay out a matrix and describe its first 16 columns. On the host, it
// prints an error in place of finding their address, and takes that as 0.
template <cute::GMMA::Major kMajor, template <typename> typename Atom>
int DescriptorDifferences() {
  using cute::_128;
  alignas(1024) static uint16_t memory[128 * 128];
  const auto whole = cute::make_tensor(
      cute::make_smem_ptr(&memory[0]),
      cute::tile_to_shape(Atom<uint16_t>(), cute::Shape<_128, _128>()));
  const auto part = cute::local_tile(whole, cute::Shape<_128, cute::_16>(),
                                     cute::make_coord(cute::_0(), cute::_0()));
  const MatrixDescriptor descriptor(cute::GMMA::make_gmma_desc<kMajor>(part));
  int differences = 0;
  for (int row = 0; row < 128; ++row) {
    for (int k = 0; k < 16; ++k) {
      differences +=
          2 * (&part(row, k) - memory) !=
          descriptor.AddressOf(row, k, kMajor == cute::GMMA::Major::MN);
    }
  }
  return differences;
}

TEST(FragmentsTest, WgmmaDescriptorsEqualCuTes) {
  namespace gmma = cute::GMMA;
  using enum gmma::Major;
  EXPECT_EQ((DescriptorDifferences<K, gmma::Layout_K_INTER_Atom>()), 0);
  EXPECT_EQ((DescriptorDifferences<K, gmma::Layout_K_SW32_Atom>()), 0);
  EXPECT_EQ((DescriptorDifferences<K, gmma::Layout_K_SW64_Atom>()), 0);
  EXPECT_EQ((DescriptorDifferences<K, gmma::Layout_K_SW128_Atom>()), 0);
  EXPECT_EQ((DescriptorDifferences<MN, gmma::Layout_MN_INTER_Atom>()), 0);
  EXPECT_EQ((DescriptorDifferences<MN, gmma::Layout_MN_SW32_Atom>()), 0);
  EXPECT_EQ((DescriptorDifferences<MN, gmma::Layout_MN_SW64_Atom>()), 0);
  EXPECT_EQ((DescriptorDifferences<MN, gmma::Layout_MN_SW128_Atom>()), 0);
}

TEST(FragmentsTest, TheComparisonSeesAMissingTranspose) {
  EXPECT_GT(LoadDifferences<cute::SM75_U16x8_LDSM_T>(false), 0);
}

}  // namespace
}  // namespace tenon::kernels::cuda::emulator
