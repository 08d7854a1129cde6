// Runs a few lines of PTX as a kernel, for the emulator's own tests.

#ifndef TENON_KERNELS_CUDA_EMULATOR_TESTING_PTX_RUNNER_H_
#define TENON_KERNELS_CUDA_EMULATOR_TESTING_PTX_RUNNER_H_

#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "kernels/cuda/emulator/instructions/loader.h"
#include "kernels/cuda/emulator/machine/allocations.h"
#include "kernels/cuda/emulator/machine/interpreter.h"
#include "kernels/cuda/emulator/ptx/syntax.h"

namespace tenon::kernels::cuda::emulator {

// A module whose kernel "test" ends with `body`. Before it:
//   %r0 is the thread's index in its block, and %r1 the block's;
//   %rd0 points at 256 words of zeros, and %rd1 at word %r0 of them;
//   %r2 is the address of `tile`, 256 shared words, and %r3 that of word %r0.
// The other registers, up to number 9 of each kind, are free.
inline std::string ModuleWith(std::string_view body,
                              std::string_view functions = "") {
  return absl::StrCat(".version 9.0\n.target sm_90\n.address_size 64\n",
                      functions, R"(
      .entry test(.param .u64 words) {
        .reg .pred %p<10>; .reg .b16 %rs<10>; .reg .b32 %r<10>;
        .reg .b64 %rd<10>; .reg .f32 %f<10>;
        .shared .align 16 .b8 tile[1024];
        mov.u32 %r0, %tid.x;
        mov.u32 %r1, %ctaid.x;
        ld.param.u64 %rd0, [words];
        mad.wide.u32 %rd1, %r0, 4, %rd0;
        mov.u32 %r2, tile;
        mad.lo.u32 %r3, %r0, 4, %r2;
      )",
                      body, "\n}");
}

struct PtxResult {
  std::vector<uint32_t> words;
  std::vector<int64_t> instructions_by_block;
};

// `fill` may give the words other values first.
inline absl::StatusOr<PtxResult> RunPtx(
    const std::string& text, uint32_t threads = 1, uint32_t blocks = 1,
    const std::function<void(uint32_t*)>& fill = nullptr) {
  TENON_ASSIGN_OR_RETURN(const Module module, ParseModule(text));
  TENON_ASSIGN_OR_RETURN(const Program program, LoadKernel(module, "test", {}));
  Allocations memory;
  auto* words = reinterpret_cast<uint32_t*>(memory.Allocate(1024));
  if (fill != nullptr) fill(words);
  KernelLaunch launch = {&program, {blocks, 1, 1}, {threads, 1, 1}};
  launch.parameters.resize(sizeof(words));
  std::memcpy(launch.parameters.data(), static_cast<const void*>(&words),
              sizeof(words));
  PtxResult result;
  TENON_ASSIGN_OR_RETURN(result.instructions_by_block,
                         Interpreter(memory).Run(launch));
  result.words.assign(words, words + 256);
  return result;
}

}  // namespace tenon::kernels::cuda::emulator

#endif  // TENON_KERNELS_CUDA_EMULATOR_TESTING_PTX_RUNNER_H_
