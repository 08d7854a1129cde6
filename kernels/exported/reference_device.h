#ifndef TENON_KERNELS_EXPORTED_REFERENCE_DEVICE_H_
#define TENON_KERNELS_EXPORTED_REFERENCE_DEVICE_H_

#include <memory>

#include "kernels/backend.h"
#include "kernels/exported/device.h"

namespace tenon::kernels::exported {

// Runs the plain definitions on one thread. `backend` has the host's memory.
std::unique_ptr<Device> CreateReferenceDevice(Backend& backend,
                                              Workspace workspace);

}  // namespace tenon::kernels::exported

#endif  // TENON_KERNELS_EXPORTED_REFERENCE_DEVICE_H_
