#include "kernels/testing/conformance.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "kernels/reference/reference_backend.h"
#include "kernels/testing/op_rig.h"

namespace tenon::kernels {
namespace {

// A few roundings to the activation type, as a share of the mean square.
double MaxNormalizedError(DType dtype) {
  if (dtype == DType::kF32) return 1e-11;
  return dtype == DType::kF16 ? 2e-6 : 1e-4;
}

}  // namespace

double NormalizedError(const std::vector<float>& actual,
                       const std::vector<float>& expected) {
  double error = 0;
  double size = 1e-30;
  for (size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(double{actual.at(i)} - expected[i], 2);
    size += std::pow(expected[i], 2);
  }
  return error / size;
}

absl::Status CheckConformance(Backend& backend, DType dtype,
                              const OpCase& op_case) {
  const auto reference = reference::CreateBackend();
  OpRig tested(backend, dtype);
  OpRig expected(*reference, dtype);
  expected.set_mixed_types(backend.info().activation_dtype.has_value());
  op_case.run(tested);
  op_case.run(expected);
  const auto actual_outputs = tested.Outputs();
  const auto expected_outputs = expected.Outputs();
  TENON_RETURN_IF_ERROR(tested.status());
  TENON_RETURN_IF_ERROR(WithContext(expected.status(), "the reference"));

  if (tested.exact_outputs() != expected.exact_outputs()) {
    const auto first =
        std::ranges::mismatch(tested.exact_outputs(), expected.exact_outputs())
            .in1;
    return absl::DataLossError(
        absl::StrCat("exact output ", first - tested.exact_outputs().begin(),
                     " is not the reference's"));
  }
  const double allowed = MaxNormalizedError(expected.coarsest_dtype());
  for (size_t i = 0; i < expected_outputs.size(); ++i) {
    const double error =
        NormalizedError(actual_outputs.at(i), expected_outputs[i]);
    if (error <= allowed) continue;
    return absl::DataLossError(
        absl::StrCat("output ", i, " is too far from the reference: ", error,
                     ", where ", allowed, " is allowed"));
  }
  return absl::OkStatus();
}

}  // namespace tenon::kernels
