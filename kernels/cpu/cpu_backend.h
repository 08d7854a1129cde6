#ifndef TENON_KERNELS_CPU_CPU_BACKEND_H_
#define TENON_KERNELS_CPU_CPU_BACKEND_H_

#include <memory>

#include "kernels/backend.h"

namespace tenon::kernels::cpu {

// With 0 threads, it takes one for each core that the process may use.
std::unique_ptr<Backend> CreateBackend(int num_threads);

}  // namespace tenon::kernels::cpu

#endif  // TENON_KERNELS_CPU_CPU_BACKEND_H_
