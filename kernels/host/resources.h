// How much of the machine this process may use, given its container's limits.

#ifndef TENON_KERNELS_HOST_RESOURCES_H_
#define TENON_KERNELS_HOST_RESOURCES_H_

#include <cstdint>
#include <string>

namespace tenon::kernels {

// Each reads /proc and /sys under `root`, which is empty except in tests.

// Bytes that can be allocated without swapping or passing a cgroup's limit.
int64_t AvailableMemoryBytes(const std::string& root = "");

// Physical cores in the affinity mask, within a cgroup's CPU quota. At least 1.
// A core's second hardware thread would only compete for its vector units.
int AvailableCores(const std::string& root = "");

// The processor's model name.
std::string ProcessorName(const std::string& root = "");

}  // namespace tenon::kernels

#endif  // TENON_KERNELS_HOST_RESOURCES_H_
