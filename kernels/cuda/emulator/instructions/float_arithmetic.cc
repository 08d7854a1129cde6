// Arithmetic in f32, f64 and pairs of 16-bit floats. An approximate instruction
// is computed to full precision, so results can be closer to the truth than a
// card's.

#include <xmmintrin.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "kernels/cuda/emulator/instructions/decoder.h"
#include "kernels/cuda/emulator/instructions/half_floats.h"
#include "kernels/cuda/emulator/instructions/lanewise.h"
#include "kernels/cuda/emulator/instructions/opcodes.h"
#include "kernels/cuda/emulator/machine/warp.h"

namespace tenon::kernels::cuda::emulator {
namespace {

// Runs a handler in the rounding mode that `detail` holds.
template <typename Compute>
void RunRounded(Warp& warp, const Instruction& instruction, LaneMask mask) {
  // Volatile, so that the arithmetic cannot move out from between the modes.
  const volatile Handler handler = HandlerOf(Compute());
  _MM_SET_ROUNDING_MODE(instruction.detail);
  handler(warp, instruction, mask);
  _MM_SET_ROUNDING_MODE(_MM_ROUND_NEAREST);
}

// Like Lanewise, for an instruction that may name a rounding mode.
template <typename Compute>
Handler Rounded(Decoder& decoder, Compute compute) {
  constexpr int kModes[] = {_MM_ROUND_NEAREST, _MM_ROUND_TOWARD_ZERO,
                            _MM_ROUND_DOWN, _MM_ROUND_UP};
  const int mode = decoder.TakeOneOf({"rn", "rz", "rm", "rp"});
  const Handler nearest = Lanewise(decoder, compute);
  if (mode <= 0) return nearest;
  decoder.instruction().detail = kModes[mode];
  return RunRounded<Compute>;
}

// For min and max, a NaN loses to a number, and -0 is below +0.
template <typename T>
T Least(T a, T b) {
  return std::isnan(a) || b < a || (a == b && std::signbit(b)) ? b : a;
}

template <typename T>
Handler DecodeApproximation(Decoder& d) {
  const std::string_view op = d.opcode();
  if (op == "rcp") return Lanewise(d, [](T a) { return 1 / a; });
  if (op == "ex2") return Lanewise(d, [](T a) { return std::exp2(a); });
  if (op == "lg2") return Lanewise(d, [](T a) { return std::log2(a); });
  if (op == "rsqrt") return Lanewise(d, [](T a) { return 1 / std::sqrt(a); });
  // So a divisor above 2^126 gives 0.
  if (op == "div") {
    return Lanewise(d, [](T a, T b) { return a * Flushed(1 / b); });
  }
  return nullptr;
}

template <typename T>
Handler Decode(Decoder& d) {
  d.TakeFlushToZero();
  if (d.Take("approx")) return DecodeApproximation<T>(d);
  const std::string_view op = d.opcode();
  if (op == "add") return Rounded(d, [](T a, T b) { return a + b; });
  if (op == "sub") return Rounded(d, [](T a, T b) { return a - b; });
  if (op == "mul") return Rounded(d, [](T a, T b) { return a * b; });
  if (op == "div") return Rounded(d, [](T a, T b) { return a / b; });
  if (op == "rcp") return Rounded(d, [](T a) { return 1 / a; });
  if (op == "sqrt") return Rounded(d, [](T a) { return std::sqrt(a); });
  if (op == "fma")
    return Rounded(d, [](T a, T b, T c) { return std::fma(a, b, c); });
  if (op == "neg") return Lanewise(d, [](T a) { return -a; });
  if (op == "abs") return Lanewise(d, [](T a) { return std::abs(a); });
  if (op == "min") return Lanewise(d, [](T a, T b) { return Least(a, b); });
  if (op == "max") return Lanewise(d, [](T a, T b) { return -Least(-a, -b); });
  if (op == "copysign")
    return Lanewise(d, [](T sign, T a) { return std::copysign(a, sign); });
  return nullptr;
}

// An inexact sum gets an odd last bit. Rounding that to 16 bits gives what
// rounding the exact sum would.
float SumRoundedToOdd(float a, float b) {
  const float sum = a + b;
  const float part = sum - a;
  const float error = (a - (sum - part)) + (b - part);
  const auto bits = std::bit_cast<uint32_t>(sum);
  const uint32_t is_inexact = std::abs(error) > 0;
  const uint32_t is_too_large = is_inexact & ((error < 0) != (sum < 0));
  return std::bit_cast<float>((bits - is_too_large) | is_inexact);
}

// The product of two 16-bit floats fits an f32, so it is rounded only once.
template <typename Half>
Handler DecodePairProduct(Decoder& d) {
  if (d.opcode() != "fma") return nullptr;
  d.Require({"rn"});
  return Lanewise(d, [](uint32_t a, uint32_t b, uint32_t c) {
    const auto half = [&](int shift) -> uint32_t {
      return Half::Round(
          SumRoundedToOdd(Half::Widen(a >> shift) * Half::Widen(b >> shift),
                          Half::Widen(c >> shift)));
    };
    return half(16) << 16 | half(0);
  });
}

}  // namespace

Handler DecodeFloatArithmetic(Decoder& decoder, Type type) {
  if (type == Type::kF16Pair) return DecodePairProduct<F16>(decoder);
  if (type == Type::kBF16Pair) return DecodePairProduct<BF16>(decoder);
  return ForType<float, double>(
      type, [&]<typename T>() { return Decode<T>(decoder); });
}

}  // namespace tenon::kernels::cuda::emulator
