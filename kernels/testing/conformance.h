#ifndef TENON_KERNELS_TESTING_CONFORMANCE_H_
#define TENON_KERNELS_TESTING_CONFORMANCE_H_

#include <vector>

#include "absl/status/status.h"
#include "common/ir/dtype.h"
#include "kernels/api/backend.h"
#include "kernels/testing/conformance_cases.h"

namespace tenon::kernels {

// The squared error as a share of the squares of `expected`. It is NaN if
// either has one, as an element that was never written does.
double NormalizedError(const std::vector<float>& actual,
                       const std::vector<float>& expected);

// Runs a case on `backend` and on the reference, with activations of `dtype`.
// Fails if an op does, or if the results differ by more than that type's
// rounding explains.
absl::Status CheckConformance(Backend& backend, DType dtype,
                              const OpCase& op_case);

}  // namespace tenon::kernels

#endif  // TENON_KERNELS_TESTING_CONFORMANCE_H_
