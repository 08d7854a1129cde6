// Instructions that copy, choose and compare registers.

#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "kernels/cuda/emulator/instructions/decoder.h"
#include "kernels/cuda/emulator/instructions/lanewise.h"
#include "kernels/cuda/emulator/instructions/opcodes.h"
#include "kernels/cuda/emulator/machine/warp.h"

namespace tenon::kernels::cuda::emulator {
namespace {

// mov {low, high}, whole
template <typename Whole, typename Half>
void Unpack(Warp& warp, const Instruction& instruction, LaneMask mask) {
  const Words<Whole> whole = warp.operator[]<Whole>(instruction.registers[2]);
  for (int part = 0; part < 2; ++part) {
    Words<Half> halves;
    for (int lane = 0; lane < kLanes; ++lane)
      halves[lane] = static_cast<Half>(whole[lane] >> part * 8 * sizeof(Half));
    warp.Write(instruction.registers[part], halves, mask);
  }
}

template <typename Whole, typename Half>
Handler DecodeMove(Decoder& decoder) {
  if (decoder.PartsOfOperand(0) == 2) {
    decoder.Writes(TypeOf<Half>(), 2);
    decoder.Reads(TypeOf<Whole>());
    return Unpack<Whole, Half>;
  }
  if (decoder.PartsOfOperand(1) == 2) {
    decoder.Writes(TypeOf<Whole>());
    decoder.Reads(TypeOf<Half>(), 2);
    return HandlerOf([](Half low, Half high) -> Whole {
      return Whole{high} << 8 * sizeof(Half) | low;
    });
  }
  return Lanewise(decoder, [](Whole a) { return a; });
}

template <typename T>
Handler DecodeSelect(Decoder& decoder) {
  return Lanewise(decoder, [](T a, T b, bool first) { return first ? a : b; });
}

// The comparisons that end in "u" also hold if either number is a NaN.
template <typename T>
Handler DecodeUnordered(Decoder& d) {
  if (d.Take("neu")) return Lanewise(d, [](T a, T b) { return a != b; });
  if (d.Take("ltu")) return Lanewise(d, [](T a, T b) { return !(a >= b); });
  if (d.Take("leu")) return Lanewise(d, [](T a, T b) { return !(a > b); });
  if (d.Take("gtu")) return Lanewise(d, [](T a, T b) { return !(a <= b); });
  if (d.Take("geu")) return Lanewise(d, [](T a, T b) { return !(a < b); });
  if (d.Take("equ"))
    return Lanewise(d, [](T a, T b) { return !std::islessgreater(a, b); });
  if (d.Take("ne"))
    return Lanewise(d, [](T a, T b) { return std::islessgreater(a, b); });
  if (d.Take("nan"))
    return Lanewise(d, [](T a, T b) { return std::isunordered(a, b); });
  if (d.Take("num"))
    return Lanewise(d, [](T a, T b) { return !std::isunordered(a, b); });
  return nullptr;
}

template <typename T>
Handler DecodeComparison(Decoder& d) {
  if (std::is_floating_point_v<T>) d.TakeFlushToZero();
  if (d.Take("eq")) return Lanewise(d, [](T a, T b) { return a == b; });
  if (d.Take("lt")) return Lanewise(d, [](T a, T b) { return a < b; });
  if (d.Take("le")) return Lanewise(d, [](T a, T b) { return a <= b; });
  if (d.Take("gt")) return Lanewise(d, [](T a, T b) { return a > b; });
  if (d.Take("ge")) return Lanewise(d, [](T a, T b) { return a >= b; });
  if constexpr (std::is_floating_point_v<T>) {
    return DecodeUnordered<T>(d);
  } else {
    return d.Take("ne") ? Lanewise(d, [](T a, T b) { return a != b; })
                        : nullptr;
  }
}

}  // namespace

Handler DecodeMoveOrComparison(Decoder& decoder) {
  const std::string_view op = decoder.opcode();
  if (op != "mov" && op != "selp" && op != "setp") return nullptr;
  const std::optional<Type> type = decoder.TakeType();
  if (!type.has_value()) return nullptr;
  const int bytes = BytesOf(*type);
  if (op == "mov") {
    if (bytes == 8) return DecodeMove<uint64_t, uint32_t>(decoder);
    return bytes == 2 ? DecodeMove<uint16_t, uint8_t>(decoder)
                      : DecodeMove<uint32_t, uint16_t>(decoder);
  }
  if (op == "selp") {
    return bytes == 8 ? DecodeSelect<uint64_t>(decoder)
                      : DecodeSelect<uint32_t>(decoder);
  }
  return ForType<uint16_t, int16_t, uint32_t, int32_t, uint64_t, int64_t, float,
                 double>(
      type, [&]<typename T>() { return DecodeComparison<T>(decoder); });
}

}  // namespace tenon::kernels::cuda::emulator
