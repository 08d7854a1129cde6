// The routes of a model that embeds. Each takes the request's parsed body.

#ifndef TENON_GATEWAY_EMBEDDING_EMBED_H_
#define TENON_GATEWAY_EMBEDDING_EMBED_H_

#include "absl/status/statusor.h"
#include "gateway/embedding/encoder.h"
#include "gateway/routing/intake.h"
#include "gateway/text/json_field.h"

namespace tenon::gateway::embedding {

// /embed
absl::StatusOr<Prepared> PrepareTeiEmbed(JsonField body, const Encoder& encoder,
                                         const Call& call);

// /v1/embeddings
absl::StatusOr<Prepared> PrepareOpenAiEmbed(JsonField body,
                                            const Encoder& encoder,
                                            const Call& call);

}  // namespace tenon::gateway::embedding

#endif  // TENON_GATEWAY_EMBEDDING_EMBED_H_
