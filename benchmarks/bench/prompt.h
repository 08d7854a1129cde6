#ifndef TENON_BENCHMARKS_BENCH_PROMPT_H_
#define TENON_BENCHMARKS_BENCH_PROMPT_H_

#include <cstdint>
#include <string>

namespace tenon::bench {

// The part of a request that differs from the others.
struct Prompt {
  bool is_chat = false;
  // JSON text without braces, such as "prompt":[5,6],"max_tokens":9
  std::string members;
  // How many inputs it asks to embed. Zero for a completion.
  int64_t embeddings = 0;
};

}  // namespace tenon::bench

#endif  // TENON_BENCHMARKS_BENCH_PROMPT_H_
