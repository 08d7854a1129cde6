#ifndef TENON_KERNELS_EXPORTED_CPU_CPU_DEVICE_H_
#define TENON_KERNELS_EXPORTED_CPU_CPU_DEVICE_H_

#include <memory>

#include "kernels/backend.h"
#include "kernels/cpu/cpu_ops.h"

namespace tenon::kernels::cpu {

// Backend::CreateExportedDevice for the CPU back end, whose threads these are.
std::shared_ptr<exported::Device> CreateExportedDevice(Backend& backend,
                                                       const Threads& threads,
                                                       Workspace workspace);

}  // namespace tenon::kernels::cpu

#endif  // TENON_KERNELS_EXPORTED_CPU_CPU_DEVICE_H_
