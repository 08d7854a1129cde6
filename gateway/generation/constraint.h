// Tells the scheduler, which knows no text, what a constraint means in tokens.

#ifndef TENON_GATEWAY_GENERATION_CONSTRAINT_H_
#define TENON_GATEWAY_GENERATION_CONSTRAINT_H_

#include "absl/status/statusor.h"
#include "gateway/generation/spec.h"
#include "gateway/tokenizer/tokenizer.h"
#include "scheduler/scheduler.pb.h"

namespace tenon::gateway {

scheduler::v1::Vocabulary DescribeVocabulary(
    const Tokenizer& tokenizer, const scheduler::v1::Limits& model);

// `tokenizer` is null if the checkpoint has none. Errors are InvalidArgument,
// and blame the constraint's field.
absl::StatusOr<scheduler::v1::Constraint> PrepareConstraint(
    const Constraint& constraint, const Tokenizer* tokenizer,
    const scheduler::v1::Limits& model);

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_GENERATION_CONSTRAINT_H_
