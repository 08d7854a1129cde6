// What the sweep times: single ops at the shapes of real models, in bf16.

#ifndef TENON_KERNELS_CUDA_TUNING_WORKLOADS_H_
#define TENON_KERNELS_CUDA_TUNING_WORKLOADS_H_

#include <functional>
#include <string>
#include <vector>

#include "common/quantization/encodings.h"
#include "kernels/api/backend.h"
#include "kernels/api/ops.h"
#include "kernels/testing/op_rig.h"

namespace tenon::kernels::cuda {

// The same ops for each of several layers. They write the same outputs, but
// have their own weights or caches, which so come from memory as in a model.
struct Layers {
  std::vector<std::vector<Op>> ops;
  StepShape step;
};

struct Workload {
  std::string name;
  // With `shrinks`, the shapes are small enough for the emulator.
  std::function<Layers(OpRig& rig, bool shrinks)> set_up;
  // How far the outputs may be from those expected, as in NormalizedError.
  double max_error = 1e-4;
};

struct Heads {
  int queries;
  int kv;
  int size;
};

// So many sequences, each with `tokens` new ones at the end of its context.
struct Sequences {
  int count;
  int context;
  int tokens;
};

struct WeightShape {
  int n;
  int k;
};

Workload AttentionWorkload(Heads heads, const std::vector<Sequences>& batch,
                           AttentionRules rules = {});
Workload GatedWorkload(int rows, WeightShape weight);
Workload QuantizedWorkload(int rows, WeightShape weight, Encoding encoding);
// The rows go to random experts.
Workload ExpertsWorkload(int rows, int experts, WeightShape weight,
                         Encoding encoding);

}  // namespace tenon::kernels::cuda

#endif  // TENON_KERNELS_CUDA_TUNING_WORKLOADS_H_
