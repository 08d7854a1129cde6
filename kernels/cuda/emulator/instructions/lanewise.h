// Makes a handler from a lambda that computes one lane's result.

#ifndef TENON_KERNELS_CUDA_EMULATOR_INSTRUCTIONS_LANEWISE_H_
#define TENON_KERNELS_CUDA_EMULATOR_INSTRUCTIONS_LANEWISE_H_

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>

#include "kernels/cuda/emulator/instructions/decoder.h"
#include "kernels/cuda/emulator/machine/program.h"
#include "kernels/cuda/emulator/machine/warp.h"
#include "kernels/cuda/emulator/ptx/syntax.h"

namespace tenon::kernels::cuda::emulator {

template <typename T>
constexpr Type TypeOf() {
  using enum Type;
  constexpr bool kSigned = std::is_signed_v<T>;
  if (std::is_same_v<T, bool>) return kPredicate;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? kF32 : kF64;
  if (sizeof(T) == 1) return kSigned ? kS8 : kU8;
  if (sizeof(T) == 2) return kSigned ? kS16 : kU16;
  if (sizeof(T) == 4) return kSigned ? kS32 : kU32;
  return kSigned ? kS64 : kU64;
}

// What .ftz does to an input or a result.
template <typename T>
T Flushed(T a) {
  return std::abs(a) < std::numeric_limits<T>::min() ? a * 0 : a;
}

// Returns choose.operator()<T>() for the one of `Types` that is `type`, or
// null.
template <typename... Types, typename Choose>
Handler ForType(std::optional<Type> type, Choose choose) {
  Handler handler = nullptr;
  ((type == TypeOf<Types>() ? handler = choose.template operator()<Types>()
                            : nullptr),
   ...);
  return handler;
}

// The integers that arithmetic is done in.
template <typename Choose>
Handler ForInteger(std::optional<Type> type, Choose choose) {
  return ForType<uint16_t, int16_t, uint32_t, int32_t, uint64_t, int64_t>(
      type, choose);
}

template <typename Compute, typename Signature = decltype(+Compute())>
struct LanewiseHandler;

template <typename Compute, typename Result, typename... Sources>
struct LanewiseHandler<Compute, Result (*)(Sources...)> {
  static void Run(Warp& warp, const Instruction& instruction, LaneMask mask) {
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      warp.Write(
          instruction.registers[0],
          Map(warp.operator[]<Sources>(instruction.registers[1 + kIndex])...),
          mask);
    }(std::index_sequence_for<Sources...>());
  }

  static Words<Result> Map(const Words<Sources>&... sources) {
    Words<Result> results;
    for (int lane = 0; lane < kLanes; ++lane)
      results[lane] = ToWord(Compute()(FromWord<Sources>(sources[lane])...));
    return results;
  }

  static void TakeOperands(Decoder& decoder) {
    decoder.Writes(TypeOf<Result>());
    (decoder.Reads(TypeOf<Sources>()), ...);
  }
};

// The first register receives compute(the following ones). All lanes compute,
// so that the loop is vectorized: `compute` must not trap on any input.
template <typename Compute>
Handler HandlerOf(Compute /*compute*/) {
  return LanewiseHandler<Compute>::Run;
}

// The same, and it takes the operands that the lambda's signature names.
template <typename Compute>
Handler Lanewise(Decoder& decoder, Compute compute) {
  LanewiseHandler<Compute>::TakeOperands(decoder);
  return HandlerOf(compute);
}

}  // namespace tenon::kernels::cuda::emulator

#endif  // TENON_KERNELS_CUDA_EMULATOR_INSTRUCTIONS_LANEWISE_H_
