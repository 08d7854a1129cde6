#ifndef TENON_GATEWAY_OPENAI_FORMAT_CACHE_H_
#define TENON_GATEWAY_OPENAI_FORMAT_CACHE_H_

#include <cstddef>
#include <optional>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "gateway/openai/output_format.h"

namespace tenon::gateway::openai {

// Keeps the rules of recent formats, which can take tens of milliseconds to
// write. When it is full it starts afresh. Thread-safe.
class FormatCache {
 public:
  std::optional<FormatRules> Find(const std::string& key) const {
    const absl::MutexLock lock(mutex_);
    const auto found = entries_.find(key);
    if (found == entries_.end()) return std::nullopt;
    return found->second;
  }

  void Add(const std::string& key, const FormatRules& value) {
    const size_t bytes = kEntryBytes + key.size() + value.rules.size();
    if (bytes > kMaxBytes / 8) return;
    const absl::MutexLock lock(mutex_);
    if (bytes_ + bytes > kMaxBytes) {
      entries_.clear();
      bytes_ = 0;
    }
    if (entries_.emplace(key, value).second) bytes_ += bytes;
  }

 private:
  static constexpr size_t kMaxBytes = 16 << 20;
  static constexpr size_t kEntryBytes = 256;

  mutable absl::Mutex mutex_;
  absl::flat_hash_map<std::string, FormatRules> entries_
      ABSL_GUARDED_BY(mutex_);
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace tenon::gateway::openai

#endif  // TENON_GATEWAY_OPENAI_FORMAT_CACHE_H_
