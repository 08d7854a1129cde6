// Loads, stores and atomics.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <type_traits>

#include "kernels/cuda/emulator/instructions/decoder.h"
#include "kernels/cuda/emulator/instructions/lanewise.h"
#include "kernels/cuda/emulator/instructions/opcodes.h"
#include "kernels/cuda/emulator/machine/block_memory.h"
#include "kernels/cuda/emulator/machine/race_detector.h"
#include "kernels/cuda/emulator/machine/warp.h"

namespace tenon::kernels::cuda::emulator {
namespace {

// Whether the lanes all read one place, which then needs only one check.
bool IsBroadcast(const Warp& warp, const Address& address, LaneMask mask) {
  const uint64_t first = warp.AddressOf(address, std::countr_zero(mask));
  const int last_lane = std::bit_width(mask) - 1;
  // Each thread has a local memory of its own.
  if (std::has_single_bit(mask) ||
      warp.AddressOf(address, last_lane) != first ||
      address.space == Space::kLocal ||
      first >> 56 == WindowOf(Space::kLocal) >> 56) {
    return false;
  }
  bool all_equal = true;
  ForEachLane(mask, [&](int lane) {
    all_equal &= warp.AddressOf(address, lane) == first;
  });
  return all_equal;
}

// `detail` is the Access.
template <typename T, int kCount>
void Load(Warp& warp, const Instruction& instruction, LaneMask mask) {
  const Address& address = instruction.addresses[0];
  const auto read = [&](int lane, bool for_several) {
    std::array<T, kCount> values{};
    if (const std::byte* data = warp.Reach<sizeof(values)>(
            address.space, warp.AddressOf(address, lane),
            static_cast<Access>(instruction.detail), lane, nullptr,
            for_several)) {
      std::memcpy(&values, data, sizeof(values));
    }
    return values;
  };
  if (IsBroadcast(warp, address, mask)) {
    const auto values = read(std::countr_zero(mask), /*for_several=*/true);
    for (int i = 0; i < kCount; ++i) {
      Words<T> words;
      words.fill(ToWord(values[i]));
      warp.Write(instruction.registers[i], words, mask);
    }
    return;
  }
  ForEachLane(mask, [&](int lane) {
    const auto values = read(lane, /*for_several=*/false);
    for (int i = 0; i < kCount; ++i)
      warp.operator[]<T>(instruction.registers[i])[lane] = ToWord(values[i]);
  });
}

template <typename T, int kCount>
void Store(Warp& warp, const Instruction& instruction, LaneMask mask) {
  const Address& address = instruction.addresses[0];
  ForEachLane(mask, [&](int lane) {
    std::array<T, kCount> values;
    for (int i = 0; i < kCount; ++i)
      values[i] = warp.operator[]<T>(instruction.registers[i])[lane];
    if (std::byte* data = warp.Reach<sizeof(values)>(
            address.space, warp.AddressOf(address, lane), Access::kWrite, lane,
            &values)) {
      std::memcpy(data, &values, sizeof(values));
    }
  });
}

template <typename T, int kCount>
Handler DecodeTransfer(Decoder& decoder, Space space) {
  if constexpr (sizeof(T) * kCount > 16) {
    return nullptr;
  } else if (decoder.opcode() == "ld") {
    decoder.instruction().detail = static_cast<int>(
        decoder.Take("nc") ? Access::kReadOnly : Access::kRead);
    // A hint to the cache.
    decoder.Take("L1::no_allocate");
    decoder.Writes(TypeOf<T>(), kCount);
    decoder.Addresses(space);
    return Load<T, kCount>;
  } else {
    decoder.Addresses(space);
    decoder.Reads(TypeOf<T>(), kCount);
    return Store<std::make_unsigned_t<T>, kCount>;
  }
}

Handler DecodeLoadOrStore(Decoder& decoder) {
  const Space space = decoder.TakeSpace();
  const int vector = decoder.TakeOneOf({"v2", "v4"});
  std::optional<Type> type = decoder.TakeType();
  // Only the size matters, and the sign of what is extended.
  if (type == Type::kF32) type = Type::kU32;
  if (type == Type::kF64 || type == Type::kS64) type = Type::kU64;
  return ForType<uint8_t, int8_t, uint16_t, int16_t, uint32_t, int32_t,
                 uint64_t>(type, [&]<typename T>() {
    if (vector < 0) return DecodeTransfer<T, 1>(decoder, space);
    return vector == 0 ? DecodeTransfer<T, 2>(decoder, space)
                       : DecodeTransfer<T, 4>(decoder, space);
  });
}

// Memory receives Update()(old, b, c). `detail` is set for .acq_rel.
template <typename T, typename Update>
void Atomic(Warp& warp, const Instruction& instruction, LaneMask mask) {
  const Address& address = instruction.addresses[0];
  ForEachLane(mask, [&](int lane) {
    const uint64_t place = warp.AddressOf(address, lane);
    std::byte* data =
        warp.Reach<sizeof(T)>(address.space, place, Access::kAtomic, lane);
    if (data == nullptr) return;
    if (instruction.detail != 0) {
      warp.races().Acquire(place);
      warp.races().Release(place);
    }
    const auto word = [&](int i) -> Word<T>& {
      return warp.operator[]<T>(instruction.registers[i])[lane];
    };
    T old;
    std::memcpy(&old, data, sizeof(T));
    const T updated = Update()(old, FromWord<T>(word(1)), FromWord<T>(word(2)));
    std::memcpy(data, &updated, sizeof(T));
    word(0) = ToWord(old);
  });
}

template <typename T>
Handler DecodeAtomic(Decoder& decoder) {
  const auto handler = []<typename Update>(Update) -> Handler {
    return Atomic<T, Update>;
  };
  Instruction& instruction = decoder.instruction();
  instruction.detail = decoder.Take("acq_rel");
  decoder.Take("gpu");
  decoder.Writes(TypeOf<T>());
  decoder.Addresses(decoder.TakeSpace());
  decoder.Reads(TypeOf<T>());
  instruction.registers[2] = instruction.registers[1];
  if (decoder.Take("add"))
    return handler([](T old, T b, T) { return old + b; });
  if (decoder.Take("inc"))
    return handler([](T old, T last, T) { return old >= last ? 0 : old + 1; });
  if (!decoder.Take("cas")) return nullptr;
  decoder.Reads(TypeOf<T>());
  return handler([](T old, T b, T c) { return old == b ? c : old; });
}

}  // namespace

Handler DecodeMemoryAccess(Decoder& decoder) {
  const std::string_view op = decoder.opcode();
  if (op == "ld" || op == "st") return DecodeLoadOrStore(decoder);
  if (op != "atom") return nullptr;
  return ForType<uint32_t, uint64_t, float>(
      decoder.TakeType(),
      [&]<typename T>() { return DecodeAtomic<T>(decoder); });
}

}  // namespace tenon::kernels::cuda::emulator
