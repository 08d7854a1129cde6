#include "kernels/step_packer.h"

#include <algorithm>
#include <cstdint>

#include "common/index.h"
#include "common/sampling.h"
#include "common/status.h"

namespace tenon::kernels {
namespace {

int32_t PagesPerSlot(const ir::StepLimits& limits) {
  return CeilDiv(int64_t{limits.max_sequence_length()}, limits.page_size());
}

}  // namespace

StepRegion StepRegionFor(const ir::StepLimits& limits) {
  return {limits.max_batch_tokens(), limits.max_sequences(),
          PagesPerSlot(limits)};
}

StepPacker::StepPacker(const ir::StepLimits& limits)
    : limits_(limits),
      pages_per_slot_(PagesPerSlot(limits)),
      slots_(limits.max_sequences()) {
  for (Slot& slot : slots_)
    slot.sampling.token_limit = limits.vocabulary_size();
}

absl::StatusOr<StepPacker::Packed> StepPacker::Pack(const v1::Step& step,
                                                    int32_t padded_rows,
                                                    StepPacket* packet) {
  const int num_chunks = step.slots_size();
  if (step.page_slots_size() != step.pages_size() ||
      step.first_positions_size() != num_chunks ||
      step.token_counts_size() != num_chunks ||
      step.samples_size() != num_chunks) {
    return InvalidArgument("parallel lists differ in length");
  }
  if (num_chunks == 0 || step.tokens_size() > limits_.max_batch_tokens()) {
    return InvalidArgument("a step has 1 to ", limits_.max_batch_tokens(),
                           " tokens");
  }
  for (const int32_t token : step.tokens()) {
    if (token < kLastSampledToken || token >= limits_.vocabulary_size()) {
      return InvalidArgument("token ", token, " is out of range");
    }
  }

  ++step_number_;
  chunks_.clear();
  page_updates_.clear();
  for (const v1::Step::Start& start : step.starts())
    TENON_RETURN_IF_ERROR(StartSequence(start));
  for (int i = 0; i < step.pages_size(); ++i) {
    TENON_RETURN_IF_ERROR(AddPage(step.page_slots(i), step.pages(i)));
  }
  StepShape shape;
  for (int i = 0; i < num_chunks; ++i)
    TENON_RETURN_IF_ERROR(AddChunk(step, i, shape));
  if (shape.num_tokens != step.tokens_size()) {
    return InvalidArgument("there are more tokens than the chunks hold");
  }
  if (shape.IsDecodeOnly())
    Pad(std::min(padded_rows, limits_.max_sequences()), shape);

  *packet = {.num_chunks = shape.num_chunks,
             .num_page_updates = static_cast<int32_t>(page_updates_.size()),
             .num_tokens = shape.num_tokens};
  std::ranges::copy(chunks_, const_cast<SequenceChunk*>(packet->chunks()));
  std::ranges::copy(page_updates_,
                    const_cast<PageUpdate*>(packet->page_updates()));
  auto* tokens = const_cast<int32_t*>(packet->tokens());
  std::fill(std::ranges::copy(step.tokens(), tokens).out,
            tokens + shape.num_tokens, 0);
  return Packed{shape, StepPacket::Bytes(shape.num_chunks, page_updates_.size(),
                                         shape.num_tokens)};
}

absl::Status StepPacker::CheckSlot(int32_t slot) const {
  if (slot >= 0 && slot < limits_.max_sequences()) return absl::OkStatus();
  return InvalidArgument("slot ", slot, " is out of range");
}

absl::Status StepPacker::StartSequence(const v1::Step::Start& start) {
  TENON_RETURN_IF_ERROR(CheckSlot(start.slot()));
  Slot& slot = slots_[start.slot()];
  slot.num_pages = 0;
  TENON_ASSIGN_OR_RETURN(
      slot.sampling,
      ResolveSampling(start.sampling(), limits_.vocabulary_size()));
  return absl::OkStatus();
}

absl::Status StepPacker::AddPage(int32_t slot, int32_t page) {
  TENON_RETURN_IF_ERROR(CheckSlot(slot));
  if (page < 0 || page >= limits_.num_pages()) {
    return InvalidArgument("page ", page, " is out of range");
  }
  int32_t& num_pages = slots_[slot].num_pages;
  if (num_pages == pages_per_slot_)
    return InvalidArgument("slot ", slot, " has too many pages");
  page_updates_.push_back(
      {FlatIndex2(slot, num_pages++, pages_per_slot_), page});
  return absl::OkStatus();
}

absl::Status StepPacker::AddChunk(const v1::Step& step, int index,
                                  StepShape& shape) {
  const int32_t number = step.slots(index);
  TENON_RETURN_IF_ERROR(CheckSlot(number));
  Slot& slot = slots_[number];
  if (slot.last_step == step_number_)
    return InvalidArgument("slot ", number, " has two chunks");
  slot.last_step = step_number_;

  const int32_t first = step.first_positions(index);
  const int32_t count = step.token_counts(index);
  if (count < 1 || count > step.tokens_size() - shape.num_tokens) {
    return InvalidArgument("slot ", number, " has a chunk of ", count,
                           " tokens, which the step does not hold");
  }
  const int64_t room =
      std::min<int64_t>(limits_.max_sequence_length(),
                        int64_t{slot.num_pages} * limits_.page_size());
  if (first < 0 || first > room - count) {
    return InvalidArgument("slot ", number, " has no page for ", count,
                           " tokens at position ", first);
  }
  chunks_.push_back({.slot = number,
                     .first_row = shape.num_tokens,
                     .num_tokens = count,
                     .first_position = first,
                     .output = step.samples(index) ? shape.num_outputs++ : -1,
                     .sampling = slot.sampling});
  ++shape.num_chunks;
  shape.num_tokens += count;
  shape.longest_chunk = std::max(shape.longest_chunk, count);
  shape.longest_context = std::max(shape.longest_context, first + count);
  return absl::OkStatus();
}

// Each padding row is the first token of the spare slot, on the spare page.
void StepPacker::Pad(int32_t rows, StepShape& shape) {
  if (shape.num_tokens >= rows) return;
  const int32_t spare_slot = limits_.max_sequences();
  page_updates_.push_back({spare_slot * pages_per_slot_, limits_.num_pages()});
  for (int32_t row = shape.num_tokens; row < rows; ++row) {
    chunks_.push_back({.slot = spare_slot,
                       .first_row = row,
                       .num_tokens = 1,
                       .first_position = 0,
                       .output = row,
                       .sampling = {.token_limit = 1}});
  }
  shape.num_tokens = shape.num_chunks = shape.num_outputs = rows;
}

}  // namespace tenon::kernels
