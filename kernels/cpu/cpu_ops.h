// The CPU's kernels. Each is compiled for several instruction sets and picks
// the best at run time. Activations are fp32, except around a matmul.
//
// A row's result never depends on the other rows or on the number of threads:
// every sum has one order, which no tile size or split of the work changes.

#ifndef TENON_KERNELS_CPU_CPU_OPS_H_
#define TENON_KERNELS_CPU_CPU_OPS_H_

#include <algorithm>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "common/byte_size.h"
#include "common/index.h"
#include "kernels/cpu/fetch_tuner.h"
#include "kernels/cpu/thread_pool.h"
#include "kernels/ops.h"

namespace tenon::kernels::cpu {

// Each thread's part of the workspace. Sampling needs a float for every token.
inline constexpr int64_t kScratchFloats = 2 * kMiB / sizeof(float);

inline constexpr int kMinHeadSize = 4;
inline constexpr int kMaxHeadSize = 1024;

// Weight matrices are padded to this many rows: the widest panel.
inline constexpr int64_t kWeightRowMultiple = 32;

struct Threads {
  ThreadPool* pool;
  float* workspace;
  FetchTuner* fetch_tuner;

  float* Scratch(int thread) const {
    return workspace + thread * kScratchFloats;
  }

  // Calls `row_task` for each row, in groups worth handing to another thread.
  void ForEachRow(int64_t rows, int64_t columns,
                  absl::FunctionRef<void(int64_t row)> row_task) const {
    constexpr int64_t kElementsPerTask = 8192;
    const int64_t group = CeilDiv(kElementsPerTask, columns);
    pool->Run(CeilDiv(rows, group), [&](int task, int /*thread*/) {
      const int64_t end = std::min(rows, (task + 1) * group);
      for (int64_t row = task * group; row < end; ++row) row_task(row);
    });
  }
};

inline float* RowOf(const Matrix& matrix, int64_t row) {
  return static_cast<float*>(matrix.data) + row * matrix.row_stride;
}

// Backend::WriteWeightRows.
void PackWeightRows(const WeightMatrix& matrix, int64_t first_row,
                    int64_t num_rows, const void* host_rows);

void Run(const EmbedOp& op, const StepShape& shape, const Threads& threads);
void Run(const GatherRowsOp& op, const StepShape& shape,
         const Threads& threads);
void Run(const NormOp& op, const StepShape& shape, const Threads& threads);
void Run(const MatMulOp& op, const StepShape& shape, const Threads& threads);
void Run(const ElementwiseOp& op, const StepShape& shape,
         const Threads& threads);
void Run(const KvWriteOp& op, const StepShape& shape, const Threads& threads);
void Run(const AttentionOp& op, const StepShape& shape, const Threads& threads);
void Run(const PoolOp& op, const StepShape& shape, const Threads& threads);
void Run(const SampleOp& op, const StepShape& shape, const Threads& threads);

// Rounds a to bf16 where b is a weight of that type. The processor must have
// AVX-512 BF16.
void RunWithBf16Products(const MatMulOp& op, const StepShape& shape,
                         const Threads& threads);

}  // namespace tenon::kernels::cpu

#endif  // TENON_KERNELS_CPU_CPU_OPS_H_
