#ifndef TENON_GATEWAY_KSERVE_HTTP_REQUEST_H_
#define TENON_GATEWAY_KSERVE_HTTP_REQUEST_H_

#include <cstddef>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "gateway/generation/request_limits.h"
#include "gateway/kserve/inference.pb.h"

namespace tenon::gateway::kserve {

// Which outputs follow a response's JSON as bytes.
struct BinaryOutputs {
  bool by_default = false;
  // For each output that the request names.
  std::vector<bool> named;

  bool Has(size_t output) const {
    return output < named.size() ? named[output] : by_default;
  }
};

struct HttpInferRequest {
  // With raw contents, and without the model's name.
  inference::ModelInferRequest message;
  BinaryOutputs binary_outputs;
};

// `binary` is what follows the JSON in Triton's binary extension. Errors are
// InvalidArgument.
absl::StatusOr<HttpInferRequest> ParseInferRequest(std::string_view json,
                                                   std::string_view binary,
                                                   const RequestLimits& limits);

}  // namespace tenon::gateway::kserve

#endif  // TENON_GATEWAY_KSERVE_HTTP_REQUEST_H_
