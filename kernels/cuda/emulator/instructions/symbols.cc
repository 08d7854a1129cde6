#include "kernels/cuda/emulator/instructions/symbols.h"

#include <cstdint>
#include <optional>
#include <ranges>
#include <string_view>
#include <utility>

#include "absl/strings/numbers.h"
#include "common/base/index.h"

namespace tenon::kernels::cuda::emulator {
namespace {

// Appends `variable` to a region of `size` bytes, and returns its offset.
int64_t Append(const Variable& variable, int64_t& size) {
  const int64_t offset = RoundUp(size, variable.alignment);
  size = offset + variable.bytes;
  return offset;
}

// The source and the axis of a name like "%tid.x".
std::optional<std::pair<Preset::Source, uint64_t>> SpecialRegister(
    std::string_view name) {
  using enum Preset::Source;
  if (name == "%laneid") return {{kLane, 0}};
  // A cluster is always a single block.
  if (name == "%cluster_ctarank") return {{kLiteral, 0}};
  static constexpr std::pair<std::string_view, Preset::Source> kVectors[] = {
      {"%tid.", kThreadIndex},
      {"%ntid.", kBlockSize},
      {"%ctaid.", kBlockIndex},
      {"%nctaid.", kGridSize}};
  for (const auto& [prefix, source] : kVectors) {
    if (name.size() == prefix.size() + 1 && name.starts_with(prefix) &&
        name.back() >= 'x' && name.back() <= 'z') {
      return {{source, name.back() - 'x'}};
    }
  }
  return std::nullopt;
}

}  // namespace

Symbols::Symbols(const Module& module, const Globals& globals,
                 const Function& kernel, Program& program)
    : program_(program) {
  OpenScope();
  for (const Variable& variable : module.variables) {
    Definition& definition = Define(variable, variable.space);
    if (const auto global = globals.find(variable.name);
        global != globals.end())
      definition.address = global->second;
  }
  for (const Variable& parameter : kernel.parameters) {
    const int64_t offset = Append(parameter, program.parameter_bytes);
    program.parameters.push_back({offset, parameter.bytes});
    Define(parameter, Space::kParameter).address = offset;
  }
}

Symbols::Definition& Symbols::Define(const Variable& variable, Space space) {
  definitions_.push_back({.variable = &variable, .space = space});
  Bind(variable.name, &definitions_.back());
  return definitions_.back();
}

void Symbols::Declare(const Variable& variable) {
  Define(variable,
         variable.space == Space::kParameter ? Space::kLocal : variable.space);
}

Symbols::Definition* Symbols::Find(std::string_view name) {
  const std::string_view stem =
      name.substr(0, name.find_last_not_of("0123456789") + 1);
  int number = 0;
  const bool is_numbered = absl::SimpleAtoi(name.substr(stem.size()), &number);
  for (const auto& scope : std::views::reverse(scopes_)) {
    auto entry = scope.find(name);
    if (entry != scope.end() && entry->second->variable->range == 0)
      return entry->second;
    entry = is_numbered ? scope.find(stem) : scope.end();
    if (entry != scope.end() && number < entry->second->variable->range)
      return entry->second;
  }
  return nullptr;
}

Register Symbols::NewRegister(bool wide) {
  const auto place = static_cast<Register>(program_.register_bytes);
  program_.register_bytes += kLanes * (wide ? 8 : 4);
  return place;
}

uint64_t Symbols::AddressOf(Definition& definition) {
  if (!definition.address.has_value()) {
    definition.address =
        Append(*definition.variable, definition.space == Space::kShared
                                         ? program_.static_shared_bytes
                                         : program_.local_bytes);
  }
  return *definition.address;
}

Symbols::Value Symbols::PresetValue(Preset::Source source, uint64_t value,
                                    bool wide) {
  const auto [entry, is_new] = presets_.try_emplace({source, value, wide});
  if (is_new) {
    entry->second = NewRegister(wide);
    program_.presets.push_back({entry->second, wide, source, value});
  }
  return {entry->second, wide};
}

std::optional<Symbols::Value> Symbols::Resolve(std::string_view text,
                                               bool wide) {
  using enum Preset::Source;
  if (text == "_") return Value{NewRegister(wide), wide, /*is_writable=*/true};
  if (const std::optional<uint64_t> literal = ParseLiteral(text))
    return PresetValue(kLiteral, *literal, wide);
  if (const auto special = SpecialRegister(text))
    return PresetValue(special->first, special->second, wide);

  Definition* definition = Find(text);
  if (definition == nullptr) return std::nullopt;
  if (definition->space == Space::kRegister) {
    const bool is_wide = BytesOf(definition->variable->type) == 8;
    const auto [entry, is_new] = definition->registers.try_emplace(text);
    if (is_new) entry->second = NewRegister(is_wide);
    return Value{entry->second, is_wide, /*is_writable=*/true};
  }
  Value value = definition->variable->bytes == 0
                    ? PresetValue(kDynamicSharedAddress, 0, wide)
                    : PresetValue(kLiteral, AddressOf(*definition), wide);
  value.space = definition->space;
  return value;
}

}  // namespace tenon::kernels::cuda::emulator
