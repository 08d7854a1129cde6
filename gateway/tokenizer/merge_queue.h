// Two queues of the merges that byte-pair encoding could make in a word. Each
// gives the lowest rank first, and the leftmost first within a rank.

#ifndef TENON_GATEWAY_TOKENIZER_MERGE_QUEUE_H_
#define TENON_GATEWAY_TOKENIZER_MERGE_QUEUE_H_

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "absl/container/inlined_vector.h"

namespace tenon::gateway {

struct MergeCandidate {
  uint32_t rank;
  int32_t position;
};

// For words of ordinary length, most of which it handles without allocating.
class MergeHeap {
 public:
  bool empty() const { return heap_.empty(); }

  void Push(MergeCandidate candidate) {
    heap_.push_back(uint64_t{candidate.rank} << 32 | candidate.position);
    std::ranges::push_heap(heap_, std::greater());
  }

  MergeCandidate Pop() {
    std::ranges::pop_heap(heap_, std::greater());
    const uint64_t packed = heap_.back();
    heap_.pop_back();
    return {static_cast<uint32_t>(packed >> 32), static_cast<int32_t>(packed)};
  }

 private:
  absl::InlinedVector<uint64_t, 64> heap_;
};

// For enormous words, where a heap would miss the cache at each of ever more
// levels. There is a list for each rank. It is filled in ascending runs, and
// never while it is drained, because a merge leads only to longer pairs.
class MergeBuckets {
 public:
  bool empty() const { return buckets_.empty(); }

  void Push(MergeCandidate candidate) {
    buckets_[candidate.rank].positions.push_back(candidate.position);
  }

  MergeCandidate Pop() {
    auto& [rank, bucket] = *buckets_.begin();
    if (bucket.taken == 0 && !std::ranges::is_sorted(bucket.positions)) {
      std::ranges::stable_sort(bucket.positions);
    }
    const MergeCandidate next = {rank, bucket.positions[bucket.taken++]};
    if (bucket.taken == bucket.positions.size()) {
      buckets_.erase(buckets_.begin());
    }
    return next;
  }

 private:
  struct Bucket {
    std::vector<int32_t> positions;
    uint32_t taken = 0;
  };

  std::map<uint32_t, Bucket> buckets_;
};

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_TOKENIZER_MERGE_QUEUE_H_
