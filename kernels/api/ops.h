// The operations that a back end runs, bound to device memory. Each has its
// plain definition in reference/. Nothing here needs more than the standard
// library, so CUDA sources can include it.
//
// Unless an op says otherwise, its matrices and its vectors all have one type,
// the activation type; weights and the KV cache have their own; arithmetic is
// in fp32; and no output overlaps an input. A view may start at any element, so
// kernels check the alignment that they rely on.

#ifndef TENON_KERNELS_API_OPS_H_
#define TENON_KERNELS_API_OPS_H_

#include <cstdint>
#include <string_view>

#include "common/base/host_device.h"
#include "common/ir/activation.h"
#include "common/ir/dtype.h"
#include "common/ir/step_buffers.h"
#include "common/quantization/encodings.h"

namespace tenon::kernels {

// What the host knows of the step being launched. The rest is in the
// StepPacket, on the device.
struct StepShape {
  int32_t num_tokens = 0;
  int32_t num_chunks = 0;
  int32_t num_outputs = 0;
  // The most tokens in one chunk.
  int32_t longest_chunk = 0;
  // The fewest tokens in a chunk that has several, or 0 if none has.
  int32_t shortest_prefill = 0;
  // The largest first_position + num_tokens.
  int32_t longest_context = 0;
  // Whether a sequence starts behind a prefix that it shares. Another chunk of
  // this very step may be writing the end of that prefix.
  bool starts_from_prefix = false;
  bool has_drafts = false;
  // Whether a chunk has an image whose tokens all see one another.
  bool has_bidirectional_tile = false;

  // Whether each chunk brings one token and has one output. Only a draft then
  // reads what another chunk writes.
  bool IsDecodeOnly() const {
    return num_chunks == num_tokens && num_outputs == num_tokens &&
           !starts_from_prefix;
  }
};

// The number of rows that an op works on. It can be 0 in a step.
struct Rows {
  enum class Source { kFixed, kTokens, kOutputs };

  Source source = Source::kFixed;
  // The number itself if fixed, otherwise the most in any step.
  int64_t max = 0;
  // The rows for each token or output.
  int64_t factor = 1;

  int64_t In(const StepShape& step) const {
    if (source == Source::kTokens) return factor * step.num_tokens;
    return source == Source::kOutputs ? factor * step.num_outputs : max;
  }
};

// Row-major. An optional operand that is absent has null data.
struct Matrix {
  void* data = nullptr;
  DType dtype = DType::kF32;
  int64_t columns = 0;
  // In elements. An input with a stride of 0 gives every row the same vector.
  int64_t row_stride = 0;
};

// A matrix in the back end's own layout, which Backend::WriteWeightRows fills
// plane by plane: see encodings.h. Each plane has room for `rows` rounded up to
// DeviceInfo::weight_row_multiple.
struct WeightMatrix {
  void* data = nullptr;
  DType dtype = DType::kF32;
  int64_t rows = 0;
  int64_t columns = 0;
  // A quantized one has these instead of `data` and `dtype`.
  Encoding encoding;
  Planes planes = {};

  TENON_HOST_DEVICE int64_t RowFor(int32_t id) const {
    return id >= 0 && id < rows ? id : rows - 1;
  }
};

// One layer's pages. Each is 2 * page_size * num_kv_heads * KvVectorBytes
// consecutive bytes, arranged as the back end likes. What lies past a
// sequence's last token may be anything, NaN included.
//
// With kI8, one head's key or value is stored as multiples of its largest
// magnitude / 127. With kF8E4M3 it is stored unscaled, within ±448.
struct KvCache {
  void* data = nullptr;
  DType dtype = DType::kF32;
  int32_t page_size = 0;
  int32_t num_kv_heads = 0;
  int32_t head_size = 0;
  // That of its cache group. Entries for pages that lie wholly before the
  // window of a step's chunk may name another sequence's.
  PageTablePlace table;
  // As in the KvCache of program.proto.
  int32_t spread = 1;
  int32_t shift = 0;

  // The sequence's page number `index`, given StepBuffers::PageTables.
  TENON_HOST_DEVICE int64_t PageAt(const int32_t* tables, int32_t index) const {
    return int64_t{tables[table.EntryOf(index)]} * spread + shift;
  }
};

// Unpacks step.packet: applies its page updates, moves back the chunks that
// continue, and fills token_ids (with kLastSampledToken and kStoredToken
// resolved), positions, segments, row_chunks and output_rows. It also stores
// the tokens in page_tokens, if the step has those.
struct BeginStepOp {
  static constexpr std::string_view kName = "BeginStep";

  StepBuffers step;
};

// output[r] = table[ids[r]]. An id outside the table stands for its last row,
// so a table of one segment serves a pair too.
struct EmbedOp {
  static constexpr std::string_view kName = "Embed";

  Rows rows;
  WeightMatrix table;
  const int32_t* ids = nullptr;
  Matrix output;
};

// output[r] = input[indices[r]]. An index outside the input stands for its last
// row.
struct GatherRowsOp {
  static constexpr std::string_view kName = "GatherRows";

  Rows rows;
  Matrix input;
  const int32_t* indices = nullptr;
  Matrix output;
  int64_t input_rows = INT32_MAX;

  TENON_HOST_DEVICE int64_t SourceOf(int64_t row) const {
    const int32_t index = indices[row];
    return index >= 0 && index < input_rows ? index : input_rows - 1;
  }
};

// output[r][i] = input[r][order[i]]. An index outside the row stands for its
// first column.
struct PermuteColumnsOp {
  static constexpr std::string_view kName = "PermuteColumns";

  Rows rows;
  Matrix input;
  // Whole numbers.
  const float* order = nullptr;
  Matrix output;

  TENON_HOST_DEVICE int64_t SourceOf(int64_t column) const {
    const float index = order[column];
    return index >= 0 && index < static_cast<double>(input.columns)
               ? static_cast<int64_t>(index)
               : 0;
  }
};

// output = norm(input) * scale + bias. With an addend, sum = input + addend,
// and the norm is taken of `sum` as stored. A row is `groups` equal runs of
// columns, each normalized by itself with the same scale and bias.
struct NormOp {
  static constexpr std::string_view kName = "Norm";

  enum class Kind { kRms, kLayer };

  Kind kind = Kind::kRms;
  float epsilon = 0;
  Rows rows;
  Matrix input;
  Matrix addend;
  Matrix sum;
  const void* scale = nullptr;
  const void* bias = nullptr;  // Optional.
  Matrix output;
  int64_t groups = 1;
  // Added to every element of the scale.
  float scale_offset = 0;
};

// The numbers are those of MatMulDescription.Layout in program.proto.
enum class MatrixLayout { kRowMajor = 0, kColumnMajor = 1, kWeight = 2 };

// d = activation(a · b + bias): see MatMulDescription in program.proto. The
// types may differ; a back end refuses the mixtures that it has no kernel for.
// With a quantized b it may first round a, each row by itself, and it may round
// the decoded weights to the type of a.
struct MatMulOp {
  static constexpr std::string_view kName = "MatMul";

  struct Operand {
    void* data = nullptr;
    DType dtype = DType::kF32;
    MatrixLayout layout = MatrixLayout::kRowMajor;
    int64_t leading_stride = 0;
    int64_t batch_stride = 0;
    // As in WeightMatrix.
    Encoding encoding;
    Planes planes = {};

    static Operand Of(const Matrix& matrix) {
      return {matrix.data, matrix.dtype, MatrixLayout::kRowMajor,
              matrix.row_stride};
    }
    static Operand Of(const WeightMatrix& matrix) {
      return {.data = matrix.data,
              .dtype = matrix.dtype,
              .layout = MatrixLayout::kWeight,
              .encoding = matrix.encoding,
              .planes = matrix.planes};
    }
  };

  int64_t batch = 1;
  Rows m;
  int64_t n = 0;
  int64_t k = 0;
  Operand a;
  Operand b;
  Operand d;
  const void* bias = nullptr;  // Optional.
  DType bias_dtype = DType::kF32;
  Activation activation;
};

// output = activation(input), then plus or times `operand`. With neither, the
// matrices may also be fp32.
struct ElementwiseOp {
  static constexpr std::string_view kName = "Elementwise";

  enum class Combine { kNone = 0, kPlus = 1, kTimes = 2 };

  Rows rows;
  Activation activation;
  Matrix input;
  Combine combine = Combine::kNone;
  Matrix operand;
  Matrix output;
};

// Row r of the fp32 output is the cosines, then the sines, of the fp32 products
// positions[r] * inverse_frequencies[i], for i below output.columns / 2, each
// times `magnitude`.
struct RotaryTableOp {
  static constexpr std::string_view kName = "RotaryTable";

  Rows rows;
  const int32_t* positions = nullptr;
  const float* inverse_frequencies = nullptr;
  Matrix output;
  float magnitude = 1;
  // Optional: the frequencies for the rows of `step` whose chunk is long.
  const float* long_frequencies = nullptr;
  StepBuffers step{};
  // As in the RotaryTable of graph.proto.
  uint64_t row_waves = 0;
  uint64_t column_waves = 0;

  // What stands for positions[row] with frequency number `wave`.
  TENON_HOST_DEVICE int32_t PositionOf(int64_t row, int64_t wave) const {
    const int32_t position = positions[row];
    if ((row_waves | column_waves) == 0) return position;
    const ChunkTile& tile = step.ChunkOfRow(row).tile;
    if (position < tile.position) return position + tile.rope_shift;
    if (position >= tile.end) return position + tile.RopeShiftAfter();
    const uint64_t bit = wave < 64 ? uint64_t{1} << wave : 0;
    const int32_t time = tile.position + tile.rope_shift;
    const int32_t index = position - tile.position;
    if ((row_waves & bit) != 0) return time + index / tile.columns;
    return (column_waves & bit) != 0 ? time + index % tile.columns : time;
  }

  TENON_HOST_DEVICE const float* FrequenciesFor(int64_t row) const {
    const bool is_long =
        long_frequencies != nullptr && step.ChunkOfRow(row).is_long;
    return is_long ? long_frequencies : inverse_frequencies;
  }
};

// See PositionScale in graph.proto.
struct PositionScaleOp {
  static constexpr std::string_view kName = "PositionScale";

  Rows rows;
  const int32_t* positions = nullptr;
  float slope = 0;
  int32_t period = 1;
  Matrix output;
};

// See PositionsAfterPadding in graph.proto. Each chunk is a whole sequence.
struct PositionsAfterPaddingOp {
  static constexpr std::string_view kName = "PositionsAfterPadding";

  StepBuffers step;
  int32_t padding_token = 0;
  int32_t* output = nullptr;
};

// Makes one row of each sequence. The output may also be fp32.
struct PoolOp {
  static constexpr std::string_view kName = "Pool";

  enum class Kind { kMean = 0, kFirst = 1, kLast = 2 };

  Kind kind = Kind::kMean;
  StepBuffers step;
  Matrix input;
  Matrix output;

  struct RowRange {
    int32_t first;
    int32_t count;
  };

  // The rows of the input whose mean a row of the output is.
  TENON_HOST_DEVICE RowRange RowsFor(int64_t output_row) const {
    const int32_t last = step.output_rows[output_row];
    const int32_t first = step.ChunkOfRow(last).first_row;
    if (kind == Kind::kMean) return {first, last - first + 1};
    return {kind == Kind::kFirst ? first : last, 1};
  }
};

// Stores each token's keys and values in its page. With the output of a
// RotaryTableOp, it rotates the keys first, and the queries too: for i below
// h = rotary_table.columns / 2, a head's (x[i], x[i + h]) becomes
// (x[i] cos - x[i + h] sin, x[i + h] cos + x[i] sin). The rest of it is copied.
struct KvWriteOp {
  static constexpr std::string_view kName = "KvWrite";

  StepBuffers step;
  KvCache cache;
  Matrix keys;
  Matrix values;
  // All three, or none.
  Matrix rotary_table;
  Matrix queries;
  Matrix rotated_queries;
};

// The message of this name in graph.proto.
struct AttentionRules {
  bool bidirectional = false;
  int32_t window = 0;
  float soft_cap = 0;

  // A query at `position` of `chunk` sees the keys in [FirstKey, EndKey).
  TENON_HOST_DEVICE int32_t FirstKey(int32_t position) const {
    return window == 0 || position < window ? 0 : position - window + 1;
  }
  TENON_HOST_DEVICE int32_t EndKey(int32_t position,
                                   const SequenceChunk& chunk) const {
    if (chunk.tile.is_bidirectional && chunk.tile.Holds(position))
      return chunk.tile.end;
    if (!bidirectional) return position + 1;
    const int32_t end = chunk.first_position + chunk.num_tokens;
    return window == 0 || end - position < window ? end : position + window;
  }
};

// What is added to a score, by the key's position less the query's.
struct DistanceBias {
  // Optional: [2 * reach + 1, query heads], for distances from -reach to reach.
  const void* table = nullptr;
  int32_t reach = 0;

  TENON_HOST_DEVICE int32_t Row(int32_t distance) const {
    if (distance < -reach) return 0;
    return reach + (distance < reach ? distance : reach);
  }
};

// Each token attends to the positions of the cache that the rules let it see.
// Query head h reads KV head h / (query heads / num_kv_heads).
struct AttentionOp {
  static constexpr std::string_view kName = "Attention";

  StepBuffers step;
  KvCache cache;
  Matrix queries;
  float scale = 1;
  Matrix output;
  AttentionRules rules;
  DistanceBias distance_bias;
  // Optional: for each query head, one more score, whose value is all zeros.
  const void* sinks = nullptr;
};

// Fills step.sampled from the fp32 logits, one row for each output, then does
// StepBuffers::KeepSampled and AcceptDrafts. reference/sampling.cc defines the
// choice.
struct SampleOp {
  static constexpr std::string_view kName = "Sample";

  StepBuffers step;
  Matrix logits;
  // Scratch like the logits, for biases, penalties and masks.
  Matrix adjusted;
};

}  // namespace tenon::kernels

#endif  // TENON_KERNELS_API_OPS_H_
