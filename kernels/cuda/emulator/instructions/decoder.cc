#include "kernels/cuda/emulator/instructions/decoder.h"

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "kernels/cuda/emulator/instructions/lanewise.h"

namespace tenon::kernels::cuda::emulator {
namespace {

// Removes the first modifier that `parse` knows, and returns its meaning.
template <typename T>
std::optional<T> TakeFirst(std::vector<std::string_view>& modifiers,
                           std::optional<T> (*parse)(std::string_view)) {
  for (auto modifier = modifiers.begin(); modifier != modifiers.end();
       ++modifier) {
    if (const std::optional<T> meaning = parse(*modifier)) {
      modifiers.erase(modifier);
      return meaning;
    }
  }
  return std::nullopt;
}

template <typename To, typename From>
Handler Cast() {
  return HandlerOf([](From a) { return static_cast<To>(a); });
}

// Null for a type that is not a float.
Handler Flush(Type type) {
  return ForType<float, double>(type, []<typename T>() {
    return HandlerOf([](T a) { return Flushed(a); });
  });
}

}  // namespace

Decoder::Decoder(const Statement& statement, Symbols& symbols)
    : statement_(statement),
      symbols_(symbols),
      modifiers_(absl::StrSplit(statement.name, '.')),
      instruction_{.guard_is_negated = statement.guard_is_negated,
                   .statement = &statement} {
  opcode_ = modifiers_.front();
  modifiers_.erase(modifiers_.begin());
  if (statement.guard.empty()) return;
  const auto guard = symbols.Resolve(statement.guard, /*wide=*/false);
  is_sound_ = guard.has_value();
  if (is_sound_) instruction_.guard = guard->place;
}

bool Decoder::Take(std::string_view modifier) {
  const auto found = std::ranges::find(modifiers_, modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

int Decoder::TakeOneOf(std::initializer_list<std::string_view> choices) {
  for (int index = 0; const std::string_view choice : choices) {
    if (Take(choice)) return index;
    ++index;
  }
  return -1;
}

std::optional<Type> Decoder::TakeType() {
  return TakeFirst(modifiers_, TypeNamed);
}

Space Decoder::TakeSpace() {
  return TakeFirst(modifiers_, SpaceNamed).value_or(Space::kGeneric);
}

void Decoder::Require(std::initializer_list<std::string_view> modifiers) {
  for (const std::string_view modifier : modifiers) is_sound_ &= Take(modifier);
}

int Decoder::PartsOfOperand(int ahead) const {
  const size_t index = num_operands_ + ahead;
  if (index >= statement_.operands.size()) return 0;
  return static_cast<int>(statement_.operands[index].parts.size());
}

const Operand* Decoder::NextOperand(int parts, bool is_address) {
  is_sound_ &= parts > 0 && PartsOfOperand() == parts &&
               statement_.operands[num_operands_].is_address == is_address;
  return is_sound_ ? &statement_.operands[num_operands_++] : nullptr;
}

void Decoder::AddRegister(Register place) {
  instruction_.registers.at(num_registers_++) = place;
}

Instruction Decoder::Implied(Handler handler, Register to,
                             Register from) const {
  return {.handler = handler,
          .kind = Instruction::Kind::kImplied,
          .guard_is_negated = instruction_.guard_is_negated,
          .guard = instruction_.guard,
          .registers = {to, from},
          .statement = &statement_};
}

void Decoder::Writes(Type type, int parts) {
  const Operand* operand = NextOperand(parts);
  const bool wide = BytesOf(type) == 8;
  for (int i = 0; i < parts && is_sound_; ++i) {
    const auto value = symbols_.Resolve(operand->parts[i], wide);
    is_sound_ = value && value->is_writable && (value->is_wide || !wide);
    if (!is_sound_) return;
    Register place = value->place;
    if (value->is_wide != wide) {
      const bool is_signed =
          type == Type::kS8 || type == Type::kS16 || type == Type::kS32;
      place = symbols_.NewRegister(/*wide=*/false);
      after_.push_back(Implied(
          is_signed ? Cast<int64_t, int32_t>() : Cast<uint64_t, uint32_t>(),
          value->place, place));
    } else if (flushes_ && Flush(type) != nullptr) {
      after_.push_back(Implied(Flush(type), place, place));
    }
    AddRegister(place);
  }
}

void Decoder::Reads(Type type, int parts) {
  const Operand* operand = NextOperand(parts);
  const bool wide = BytesOf(type) == 8;
  for (int i = 0; i < parts && is_sound_; ++i) {
    const auto value = symbols_.Resolve(operand->parts[i], wide);
    is_sound_ = value && (value->is_wide || !wide);
    if (!is_sound_) return;
    Register place = value->place;
    if (value->is_wide != wide) {
      place = symbols_.NewRegister(/*wide=*/false);
      before_.push_back(
          Implied(Cast<uint32_t, uint64_t>(), place, value->place));
    } else if (flushes_ && Flush(type) != nullptr) {
      place = symbols_.NewRegister(wide);
      before_.push_back(Implied(Flush(type), place, value->place));
    }
    AddRegister(place);
  }
}

void Decoder::Accumulates() {
  const Operand* operand = NextOperand(PartsOfOperand());
  for (size_t i = 0; is_sound_ && i < operand->parts.size(); ++i) {
    const auto value = symbols_.Resolve(operand->parts[i], /*wide=*/false);
    is_sound_ = value && value->is_writable && !value->is_wide;
    if (is_sound_) instruction_.accumulators.push_back(value->place);
  }
}

void Decoder::Addresses(Space space) {
  const Operand* operand = NextOperand(1, /*is_address=*/true);
  if (operand == nullptr) return;
  const auto base = symbols_.Resolve(operand->parts.front(), /*wide=*/true);
  is_sound_ = base.has_value();
  if (!is_sound_) return;
  instruction_.addresses.at(num_addresses_++) = {
      .space = base->space == Space::kGeneric ? space : base->space,
      .base = base->place,
      .is_wide = base->is_wide,
      .offset = operand->offset};
}

std::string_view Decoder::TakeName() {
  const Operand* operand = NextOperand(1);
  return operand == nullptr ? "" : operand->parts.front();
}

uint64_t Decoder::TakeLiteral() {
  const std::optional<uint64_t> literal = ParseLiteral(TakeName());
  is_sound_ &= literal.has_value();
  return literal.value_or(0);
}

absl::Status Decoder::Emit(bool known, std::vector<Instruction>& code) {
  if (!known || !is_sound_ || !modifiers_.empty() ||
      num_operands_ != std::ssize(statement_.operands)) {
    std::vector<std::string> operands;
    operands.reserve(statement_.operands.size());
    for (const Operand& operand : statement_.operands)
      operands.push_back(absl::StrJoin(operand.parts, "|"));
    return absl::UnimplementedError(
        absl::StrCat("the emulator does not know the instruction '",
                     statement_.name, " ", absl::StrJoin(operands, ", "), "'"));
  }
  code.insert(code.end(), before_.begin(), before_.end());
  code.push_back(instruction_);
  code.insert(code.end(), after_.begin(), after_.end());
  return absl::OkStatus();
}

}  // namespace tenon::kernels::cuda::emulator
