#ifndef TENON_KERNELS_DEVICE_DESCRIPTION_H_
#define TENON_KERNELS_DEVICE_DESCRIPTION_H_

#include "common/ir.h"
#include "kernels/backend.h"

namespace tenon::kernels {

ir::DeviceDescription DescribeDevice(const DeviceInfo& info);

}  // namespace tenon::kernels

#endif  // TENON_KERNELS_DEVICE_DESCRIPTION_H_
