#ifndef TENON_GATEWAY_KSERVE_GRPC_SERVICE_H_
#define TENON_GATEWAY_KSERVE_GRPC_SERVICE_H_

#include <cstddef>

#include "common/rpc.h"
#include "gateway/kserve/model.h"

namespace tenon::gateway::kserve {

// inference.GRPCInferenceService. Its server must stop before the network
// thread of `model` does.
RpcService MakeGrpcService(Model& model, size_t max_request_bytes);

}  // namespace tenon::gateway::kserve

#endif  // TENON_GATEWAY_KSERVE_GRPC_SERVICE_H_
