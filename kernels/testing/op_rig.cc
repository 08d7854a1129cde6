#include "kernels/testing/op_rig.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>

#include "absl/log/check.h"
#include "common/base/index.h"
#include "common/ir/float_convert.h"
#include "kernels/runtime/packet_writer.h"
#include "kernels/testing/random_weights.h"

namespace tenon::kernels {
namespace {

// Weights are written in pieces that fit no panel, as joined weights arrive.
// Large matrices repeat their rows, because drawing them would take longer than
// any benchmark.
constexpr int64_t kPieceRows = 257;
constexpr int64_t kGuardBytes = 1024;
// Repeated, it is a NaN in every floating-point type.
constexpr std::byte kPoison{0xFF};

}  // namespace

OpRig::OpRig(Backend& backend, DType dtype)
    : backend_(backend),
      dtype_(dtype),
      mixed_types_(backend.info().activation_dtype.has_value()),
      fence_(backend.CreateFence().value()) {
  const int64_t bytes = backend.info().workspace_bytes;
  workspace_ = {Allocate(bytes), bytes};
}

std::vector<float> OpRig::Normal(int64_t count, float deviation) {
  std::normal_distribution<float> normal(0, deviation);
  std::vector<float> values(count);
  for (float& value : values) value = normal(random_);
  return values;
}

std::byte* OpRig::Allocate(int64_t bytes) {
  return allocations_.emplace_back(backend_.Allocate(bytes).value()).get();
}

void OpRig::Wait() {
  status_.Update(fence_->Record());
  status_.Update(fence_->Wait());
}

std::byte* OpRig::UploadBytes(const void* host, int64_t bytes) {
  std::byte* device = Allocate(bytes);
  CHECK_OK(backend_.Upload(host, bytes, device));
  Wait();
  return device;
}

void OpRig::Poison(std::byte* device, int64_t bytes) {
  const std::vector<std::byte> poison(bytes, kPoison);
  CHECK_OK(backend_.Upload(poison.data(), bytes, device));
  Wait();
}

void OpRig::DownloadBytes(const void* device, int64_t bytes, void* host) {
  status_.Update(backend_.Download(device, bytes, host));
  Wait();
}

void* OpRig::Upload(absl::Span<const float> values, DType dtype) {
  std::vector<std::byte> bytes(values.size() * SizeOf(dtype));
  ConvertFloats(values.data(), DType::kF32, values.size(), bytes.data(), dtype);
  return UploadBytes(bytes.data(), bytes.size());
}

Matrix OpRig::Input(int64_t rows, int64_t columns, int64_t gap) {
  const int64_t stride = columns + gap;
  auto* data = static_cast<std::byte*>(Upload(Normal(rows * stride), dtype_));
  return {data + gap * SizeOf(dtype_), dtype_, columns, stride};
}

WeightMatrix OpRig::Weight(int64_t rows, int64_t columns, DType dtype) {
  const int64_t row_bytes = columns * SizeOf(dtype);
  const int64_t room =
      RoundUp(rows, backend_.info().weight_row_multiple) * row_bytes;
  const WeightMatrix matrix = {Allocate(room), dtype, rows, columns};
  const int64_t count = std::min(rows, kPieceRows) * columns;
  std::vector<std::byte> piece(count * SizeOf(dtype));
  ConvertFloats(Normal(count, 1 / std::sqrt(columns)).data(), DType::kF32,
                count, piece.data(), dtype);
  for (int64_t row = 0; row < rows; row += kPieceRows) {
    CHECK_OK(backend_.WriteWeightRows(
        matrix, row, std::min(kPieceRows, rows - row), piece.data()));
  }
  return matrix;
}

WeightMatrix OpRig::Weight(int64_t rows, int64_t columns,
                           const Encoding& encoding) {
  const int64_t room = RoundUp(rows, backend_.info().weight_row_multiple);
  const WeightMatrix matrix = {
      .rows = rows,
      .columns = columns,
      .encoding = encoding,
      .planes = PlanesAt(Allocate(QuantizedBytes(encoding, room, columns)),
                         encoding, room, columns)};
  QuantizedRows piece;
  for (int64_t row = 0; row < rows; row += kPieceRows) {
    if (const int64_t count = std::min(kPieceRows, rows - row);
        count != piece.rows()) {
      piece.Reset(encoding, count, columns);
      FillRandomly(random_, piece);
    }
    CHECK_OK(WriteQuantizedRows(backend_, matrix, row, piece));
  }
  return matrix;
}

Matrix OpRig::RoundedInput(int64_t rows, int64_t columns, int64_t gap) {
  const int64_t stride = columns + gap;
  std::vector<float> values = Normal(rows * stride, 50);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t first = 0; first < columns; first += kChunkColumns) {
      const std::span chunk(&values[row * stride + gap + first],
                            std::min<int64_t>(kChunkColumns, columns - first));
      const int exponent = -5 - static_cast<int>(random_() % 3);
      chunk[random_() % chunk.size()] *= 1e6f;
      for (float& value : chunk)
        value = std::ldexp(std::clamp(std::round(value), -127.0f, 127.0f),
                           exponent);
    }
  }
  auto* data = static_cast<std::byte*>(Upload(values, dtype_));
  return {data + gap * SizeOf(dtype_), dtype_, columns, stride};
}

KvCache OpRig::Cache(int num_kv_heads, int head_size,
                     std::optional<DType> dtype) {
  const DType cached = dtype.value_or(dtype_);
  // All back ends round to 8 bits alike, and then compute in fp16 or better.
  if (cached == DType::kBF16 || coarsest_dtype_ == DType::kF32)
    coarsest_dtype_ = IsFloat(cached) ? cached : DType::kF16;
  const int64_t page_bytes =
      KvVectorBytes(cached, head_size) * 2 * kPageSize * num_kv_heads;
  std::byte* data = Allocate((first_page_ + num_pages_ + 1) * page_bytes);
  Poison(data + first_page_ * page_bytes, (num_pages_ + 1) * page_bytes);
  return {data, cached, kPageSize, num_kv_heads, head_size};
}

Matrix OpRig::Output(int64_t rows, int64_t columns, DType dtype, int64_t gap) {
  const int64_t stride = columns + gap;
  const int64_t bytes = 2 * kGuardBytes + rows * stride * SizeOf(dtype);
  std::byte* start = Allocate(bytes);
  Poison(start, bytes);
  const Matrix matrix = {start + kGuardBytes, dtype, columns, stride};
  outputs_.push_back({start, bytes, rows, matrix});
  return matrix;
}

void OpRig::SetLimits(int max_tokens, const std::vector<int>& max_lengths,
                      int64_t mask_words) {
  const int pages_per_slot = CeilDiv(std::ranges::max(max_lengths), kPageSize);
  std::vector<int32_t> entries;
  for (int slot = 0; slot < std::ssize(max_lengths); ++slot) {
    for (int i = 0; i < CeilDiv(max_lengths[slot], kPageSize); ++i)
      entries.push_back(FlatIndex2(slot, i, pages_per_slot));
  }
  num_pages_ = std::ssize(entries);
  const StepRegion region({.max_batch_tokens = max_tokens,
                           .max_sequences = std::ssize(max_lengths),
                           .pages_per_slot = pages_per_slot,
                           .entries_per_slot = pages_per_slot,
                           .page_size = kPageSize,
                           .num_pages = first_page_ + num_pages_,
                           .mask_words = mask_words});
  step_ = region.At(Allocate(region.bytes()));
  std::vector<int32_t> pages(num_pages_);
  std::iota(pages.begin(), pages.end(), first_page_);
  std::ranges::shuffle(pages, random_);
  for (int i = 0; i < num_pages_; ++i)
    unsent_pages_.push_back({entries[i], pages[i]});
}

void OpRig::FreePages(int32_t slot, int count) {
  for (int i = 0; i < count; ++i) {
    unsent_pages_.push_back({FlatIndex2(slot, i, step_.entries_per_slot),
                             first_page_ + num_pages_});
  }
}

void OpRig::SetLogitRules(int32_t slot, const LogitRules& rules) {
  CHECK_OK(backend_.Upload(&rules, sizeof(rules), step_.logit_rules + slot));
  Wait();
}

void OpRig::BeginStep(absl::Span<const Chunk> chunks, int32_t vocabulary) {
  const auto draw = [&] {
    return static_cast<int32_t>(random_() % vocabulary);
  };
  std::vector<int32_t> tokens;
  std::vector<int32_t> scored;
  for (const Chunk& chunk : chunks) {
    for (int i = 0; i < chunk.num_tokens; ++i)
      tokens.push_back(chunk.continues ? kLastSampledToken : draw());
    for (int i = 0; i < chunk.num_scored; ++i) scored.push_back(draw());
  }
  std::vector<std::byte> packet(StepPacket::Bytes(
      chunks.size(), unsent_pages_.size(), tokens.size() + scored.size()));

  PacketWriter writer;
  writer.Begin(scored.size());
  for (const PageUpdate& update : std::exchange(unsent_pages_, {}))
    writer.AddPageUpdate(update);
  for (const Chunk& chunk : chunks) {
    writer.AddChunk({.slot = chunk.slot,
                     .num_tokens = chunk.num_tokens,
                     .first_position = chunk.first_position,
                     .sampling = chunk.sampling,
                     .is_long = chunk.is_long,
                     .adapter_place = chunk.adapter_place,
                     .second_segment = chunk.second_segment,
                     .num_scored = chunk.num_scored,
                     .num_drafts = chunk.num_drafts,
                     .is_draft = chunk.is_draft,
                     .state = chunk.state,
                     .tile = chunk.tile},
                    chunk.samples);
  }
  writer.Write(tokens, scored, reinterpret_cast<StepPacket*>(packet.data()));
  shape_ = writer.shape();
  CHECK_OK(backend_.Upload(packet.data(), packet.size(), step_.packet));
  Run(BeginStepOp{step_});
}

int OpRig::BeginWholeContexts(absl::Span<const Chunk> chunks) {
  std::vector<int> lengths;
  std::vector<Chunk> whole;
  for (const Chunk& chunk : chunks) {
    lengths.push_back(chunk.first_position + chunk.num_tokens);
    whole.push_back({chunk.slot, 0, lengths.back()});
  }
  const int tokens = std::reduce(lengths.begin(), lengths.end());
  SetLimits(tokens, lengths);
  BeginStep(whole);
  return tokens;
}

void OpRig::SetMasks(absl::Span<const uint32_t> words) {
  const bool has_masks = true;
  CHECK_OK(backend_.Upload(&has_masks, sizeof(bool), &step_.packet->has_masks));
  CHECK_OK(backend_.Upload(words.data(), words.size() * sizeof(uint32_t),
                           step_.mask_offsets));
  Wait();
}

std::unique_ptr<Kernel> OpRig::Prepare(const Op& op) {
  absl::StatusOr<std::unique_ptr<Kernel>> kernel =
      backend_.Prepare(op, workspace_);
  status_.Update(kernel.status());
  return std::move(kernel).value_or(nullptr);
}

std::unique_ptr<Kernel> OpRig::PrepareAll(absl::Span<const Op> ops) {
  auto prepared = kernels::PrepareAll(backend_, ops, workspace_);
  status_.Update(prepared.status());
  // The base's, which records no graph.
  return prepared.ok() ? backend_.Backend::Chain(*std::move(prepared))
                       : nullptr;
}

void OpRig::Launch(Kernel& kernel) { status_.Update(kernel.Launch(shape_)); }

void OpRig::RunAll(absl::Span<const Op> ops) {
  const std::unique_ptr<Kernel> kernel = PrepareAll(ops);
  if (kernel != nullptr) Launch(*kernel);
  Wait();
}

void OpRig::Report(std::vector<float> values) {
  reports_.push_back(std::move(values));
}

void OpRig::PoisonOutputs() {
  for (const Guarded& output : outputs_) Poison(output.start, output.bytes);
}

std::vector<std::vector<float>> OpRig::Outputs() {
  std::vector<std::vector<float>> outputs = reports_;
  for (const auto& [start, size, rows, matrix] : outputs_) {
    std::vector<std::byte> bytes = Download(start, size);
    std::vector<float>& values = outputs.emplace_back(rows * matrix.columns);
    for (int64_t row = 0; row < rows; ++row) {
      std::byte* first =
          &bytes[kGuardBytes + row * matrix.row_stride * SizeOf(matrix.dtype)];
      ConvertFloats(first, matrix.dtype, matrix.columns,
                    &values[row * matrix.columns], DType::kF32);
      std::fill_n(first, matrix.columns * SizeOf(matrix.dtype), kPoison);
    }
    if (std::ranges::count(bytes, kPoison) != size) {
      status_.Update(absl::DataLossError("an op wrote outside its output"));
    }
  }
  return outputs;
}

}  // namespace tenon::kernels
