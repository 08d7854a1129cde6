#ifndef TENON_KERNELS_SERVICE_H_
#define TENON_KERNELS_SERVICE_H_

#include <memory>

#include "common/rpc.h"
#include "kernels/backend.h"

namespace tenon::kernels {

// The Kernels service of kernels.proto.
RpcService MakeService(std::unique_ptr<Backend> backend);

}  // namespace tenon::kernels

#endif  // TENON_KERNELS_SERVICE_H_
