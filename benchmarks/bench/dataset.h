// Reads prompts from JSON Lines.

#ifndef TENON_BENCHMARKS_BENCH_DATASET_H_
#define TENON_BENCHMARKS_BENCH_DATASET_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "benchmarks/bench/prompt.h"

namespace tenon::bench {

// Each line is an object with "prompt" (text or token ids) or "messages", and
// perhaps "max_tokens". Other members are ignored.
//
// Returns at least one prompt. Fails with InvalidArgument and the number of the
// offending line.
absl::StatusOr<std::vector<Prompt>> ParseDataset(std::string_view text,
                                                 int32_t default_max_tokens);

// The same for a file, with its path in any error.
absl::StatusOr<std::vector<Prompt>> ReadDataset(const std::string& path,
                                                int32_t default_max_tokens);

// The same for lines with "input": a text, token ids, or a list of either.
absl::StatusOr<std::vector<Prompt>> ReadEmbeddingDataset(
    const std::string& path);

}  // namespace tenon::bench

#endif  // TENON_BENCHMARKS_BENCH_DATASET_H_
