#ifndef TENON_GATEWAY_ROUTING_API_KEY_H_
#define TENON_GATEWAY_ROUTING_API_KEY_H_

#include <array>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace tenon::gateway {

// The secret that clients must show. No error repeats it, or a client's guess.
class ApiKey {
 public:
  // Drops white space around `key`, as HTTP does. InvalidArgument if the rest
  // is empty, or could not be sent in a header.
  static absl::StatusOr<ApiKey> Create(std::string_view key);

  // Unauthenticated unless `authorization` is "Bearer KEY". The time taken says
  // nothing of the key, not even its length. Thread-safe.
  absl::Status Check(std::string_view authorization) const;

 private:
  using Digest = std::array<unsigned char, 32>;

  explicit ApiKey(std::string_view key);

  Digest digest_;
};

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_ROUTING_API_KEY_H_
