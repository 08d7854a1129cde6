#include "kernels/runtime/packet_writer.h"

#include <algorithm>
#include <cstdint>

namespace tenon::kernels {

void PacketWriter::Begin(int32_t num_scored) {
  shape_ = {.num_outputs = num_scored};
  num_scored_ = 0;
  chunks_.clear();
  page_updates_.clear();
}

void PacketWriter::AddChunk(SequenceChunk chunk, bool samples) {
  chunk.first_row = shape_.num_tokens;
  chunk.output = samples ? shape_.num_outputs : -1;
  if (samples) shape_.num_outputs += chunk.NumSampled();
  shape_.has_drafts |= chunk.num_drafts > 0;
  chunk.first_scored = num_scored_;
  chunks_.push_back(chunk);
  num_scored_ += chunk.num_scored;
  ++shape_.num_chunks;
  shape_.num_tokens += chunk.num_tokens;
  shape_.longest_chunk = std::max(shape_.longest_chunk, chunk.num_tokens);
  if (chunk.num_tokens > 1 && (shape_.shortest_prefill == 0 ||
                               chunk.num_tokens < shape_.shortest_prefill))
    shape_.shortest_prefill = chunk.num_tokens;
  shape_.has_bidirectional_tile |= chunk.tile.is_bidirectional;
  shape_.longest_context =
      std::max(shape_.longest_context, chunk.first_position + chunk.num_tokens);
}

void PacketWriter::Pad(int32_t rows, const Padding& padding) {
  rows = std::min(rows, padding.max_rows);
  if (!shape_.IsDecodeOnly() || shape_.num_tokens >= rows) return;
  for (const PageUpdate& update : padding.page_updates) AddPageUpdate(update);
  while (shape_.num_tokens < rows) {
    AddChunk(
        {.slot = padding.slot, .num_tokens = 1, .sampling = {.token_limit = 1}},
        /*samples=*/true);
  }
}

int64_t PacketWriter::Write(absl::Span<const int32_t> tokens,
                            absl::Span<const int32_t> scored_tokens,
                            StepPacket* packet) const {
  *packet = {.num_chunks = shape_.num_chunks,
             .num_page_updates = static_cast<int32_t>(page_updates_.size()),
             .num_tokens = shape_.num_tokens,
             .num_scored = num_scored_};
  std::ranges::copy(chunks_, const_cast<SequenceChunk*>(packet->chunks()));
  std::ranges::copy(page_updates_,
                    const_cast<PageUpdate*>(packet->page_updates()));
  auto* const rows = const_cast<int32_t*>(packet->tokens());
  std::fill(std::ranges::copy(tokens, rows).out, rows + shape_.num_tokens, 0);
  std::ranges::copy(scored_tokens,
                    const_cast<int32_t*>(packet->scored_tokens()));
  return StepPacket::Bytes(shape_.num_chunks, page_updates_.size(),
                           shape_.num_tokens + num_scored_);
}

}  // namespace tenon::kernels
