#ifndef TENON_KERNELS_CUDA_EMULATOR_INSTRUCTIONS_BARRIERS_H_
#define TENON_KERNELS_CUDA_EMULATOR_INSTRUCTIONS_BARRIERS_H_

#include "kernels/cuda/emulator/machine/barriers.h"
#include "kernels/cuda/emulator/machine/program.h"
#include "kernels/cuda/emulator/machine/warp.h"

namespace tenon::kernels::cuda::emulator {

// The mbarrier that `lane` names; or null, after Warp::Fail.
MBarrier* FindMBarrier(Warp& warp, const Address& address, int lane);

}  // namespace tenon::kernels::cuda::emulator

#endif  // TENON_KERNELS_CUDA_EMULATOR_INSTRUCTIONS_BARRIERS_H_
