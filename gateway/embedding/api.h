#ifndef TENON_GATEWAY_EMBEDDING_API_H_
#define TENON_GATEWAY_EMBEDDING_API_H_

#include <vector>

#include "gateway/embedding/encoder.h"
#include "gateway/generation/request_limits.h"
#include "gateway/routing/intake.h"
#include "gateway/routing/router.h"

namespace tenon::gateway::embedding {

// The routes that embed, rerank and classify, and /info. `encoder` must outlive
// `intake` and the requests that it has submitted.
std::vector<Route> MakeRoutes(const Encoder& encoder,
                              const RequestLimits& limits, Intake& intake);

}  // namespace tenon::gateway::embedding

#endif  // TENON_GATEWAY_EMBEDDING_API_H_
