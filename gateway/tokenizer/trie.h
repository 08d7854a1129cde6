#ifndef TENON_GATEWAY_TOKENIZER_TRIE_H_
#define TENON_GATEWAY_TOKENIZER_TRIE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/container/flat_hash_map.h"

namespace tenon::gateway {

// Maps byte strings to numbers that are not negative, and finds the keys that a
// text starts with.
class Trie {
 public:
  struct Match {
    size_t length;
    int32_t value;
  };

  // Replaces an earlier value. An empty key is ignored.
  void Insert(std::string_view key, int32_t value) {
    uint64_t node = 0;
    Edge* edge = nullptr;
    for (const uint8_t byte : key) {
      const Edge fresh = {.node = static_cast<uint32_t>(edges_.size() + 1)};
      edge = &edges_.try_emplace(node << 8 | byte, fresh).first->second;
      node = edge->node;
    }
    if (edge != nullptr) edge->value = value;
  }

  // Calls `visit(Match)`, shortest key first.
  template <typename Visit>
  void ForEachPrefix(std::string_view text, Visit visit) const {
    uint64_t node = 0;
    for (size_t i = 0; i < text.size(); ++i) {
      const auto edge = edges_.find(node << 8 | static_cast<uint8_t>(text[i]));
      if (edge == edges_.end()) return;
      node = edge->second.node;
      if (edge->second.value >= 0) visit(Match{i + 1, edge->second.value});
    }
  }

  std::optional<Match> LongestPrefix(std::string_view text) const {
    std::optional<Match> longest;
    ForEachPrefix(text, [&](Match match) { longest = match; });
    return longest;
  }

  std::optional<int32_t> Find(std::string_view key) const {
    const std::optional<Match> match = LongestPrefix(key);
    if (!match || match->length != key.size()) return std::nullopt;
    return match->value;
  }

 private:
  struct Edge {
    uint32_t node;
    int32_t value = -1;
  };

  // By the node that the edge leaves, and its byte. The root is node 0.
  absl::flat_hash_map<uint64_t, Edge> edges_;
};

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TOKENIZER_TRIE_H_
