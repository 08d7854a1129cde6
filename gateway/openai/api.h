#ifndef TENON_GATEWAY_OPENAI_API_H_
#define TENON_GATEWAY_OPENAI_API_H_

#include <string>
#include <vector>

#include "gateway/generation/text_config.h"
#include "gateway/routing/intake.h"
#include "gateway/routing/router.h"

namespace tenon::gateway::openai {

// The routes that generate and tokenize text, and /v1/models. `config` must
// outlive `intake`.
std::vector<Route> MakeRoutes(const std::string& model_name,
                              const TextConfig& config, Intake& intake);

}  // namespace tenon::gateway::openai

#endif  // TENON_GATEWAY_OPENAI_API_H_
