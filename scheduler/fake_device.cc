#include "scheduler/fake_device.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <vector>

#include "common/step_buffers.h"
#include "gtest/gtest.h"

namespace tenon::scheduler {
namespace {

uint64_t Mix(uint64_t state, uint64_t value) {
  const uint64_t product = (state ^ (value + 1)) * 0x9E3779B97F4A7C15;
  return product ^ (product >> 29);
}

}  // namespace

FakeDevice::FakeDevice(const ir::StepLimits& limits)
    : limits_(limits),
      slots_(limits.max_sequences()),
      cells_(limits.num_pages() * limits.page_size()) {}

uint64_t& FakeDevice::Cell(const Slot& slot, int32_t position) {
  const int32_t size = limits_.page_size();
  return cells_.at(slot.pages.at(position / size) * size + position % size);
}

int32_t FakeDevice::Sample(uint64_t context, uint64_t seed) const {
  return (Mix(context, seed) >> 8) % limits_.vocabulary_size();
}

kernels::v1::StepResult FakeDevice::Run(const kernels::v1::Step& step) {
  EXPECT_LE(step.tokens_size(), limits_.max_batch_tokens());
  EXPECT_EQ(std::set(step.slots().begin(), step.slots().end()).size(),
            step.slots_size());
  tokens_run_ += step.tokens_size();
  for (const auto& start : step.starts()) {
    slots_.at(start.slot()).pages.clear();
    slots_.at(start.slot()).sampling = start.sampling();
  }
  for (int i = 0; i < step.pages_size(); ++i)
    slots_.at(step.page_slots(i)).pages.push_back(step.pages(i));

  // As in a real layer, every chunk writes before any reads.
  std::set<const uint64_t*> written;
  for (int chunk = 0, row = 0; chunk < step.slots_size(); ++chunk) {
    const Slot& slot = slots_.at(step.slots(chunk));
    for (int i = 0; i < step.token_counts(chunk); ++i, ++row) {
      const int32_t position = step.first_positions(chunk) + i;
      const int32_t token = step.tokens(row) == kLastSampledToken
                                ? slot.last_token
                                : step.tokens(row);
      uint64_t& cell = Cell(slot, position);
      EXPECT_TRUE(written.insert(&cell).second)
          << "two sequences wrote one page";
      // It depends on every earlier token, as keys and values do.
      cell = Mix(position == 0 ? 0 : Cell(slot, position - 1), token);
    }
  }
  kernels::v1::StepResult result;
  for (int chunk = 0; chunk < step.slots_size(); ++chunk) {
    if (!step.samples(chunk)) continue;
    Slot& slot = slots_[step.slots(chunk)];
    uint64_t context = 0;
    for (int i = 0; i < step.first_positions(chunk) + step.token_counts(chunk);
         ++i) {
      context = Mix(context, Cell(slot, i));
    }
    slot.last_token = Sample(context, slot.sampling.seed());
    result.add_tokens(slot.last_token);
    if (slot.sampling.has_top_logprobs())
      result.add_logprobs()->set_logprob(-slot.last_token);
  }
  return result;
}

std::vector<int32_t> FakeDevice::ExpectedTokens(
    const v1::Request& request) const {
  uint64_t cell = 0;
  uint64_t context = 0;
  const auto read = [&](int32_t token) {
    cell = Mix(cell, token);
    context = Mix(context, cell);
  };
  std::ranges::for_each(request.prompt(), read);
  std::vector<int32_t> tokens;
  do {
    tokens.push_back(Sample(context, request.sampling().seed()));
    read(tokens.back());
  } while (tokens.size() < request.max_tokens() &&
           std::ranges::count(request.stop_tokens(), tokens.back()) == 0);
  return tokens;
}

}  // namespace tenon::scheduler
