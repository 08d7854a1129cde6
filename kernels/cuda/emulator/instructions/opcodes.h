// The instruction set, by subject, as NVIDIA's "Parallel Thread Execution ISA"
// defines it. Each function returns the handler for the decoder's statement. It
// returns null for a form that it does not know, and also, with the decoder
// untouched, for an opcode of another subject.

#ifndef TENON_KERNELS_CUDA_EMULATOR_INSTRUCTIONS_OPCODES_H_
#define TENON_KERNELS_CUDA_EMULATOR_INSTRUCTIONS_OPCODES_H_

#include "kernels/cuda/emulator/instructions/decoder.h"
#include "kernels/cuda/emulator/machine/program.h"

namespace tenon::kernels::cuda::emulator {

// For an instruction that has no effect here.
inline void DoNothing(Warp& /*warp*/, const Instruction& /*instruction*/,
                      LaneMask /*mask*/) {}

// mov, selp, setp, cvt and cvta.
Handler DecodeMoveOrComparison(Decoder& decoder);
Handler DecodeConversion(Decoder& decoder);

// ld, st and atom.
Handler DecodeMemoryAccess(Decoder& decoder);

// cp.async in all its forms, and prefetch.tensormap.
Handler DecodeAsyncCopy(Decoder& decoder);

// bar with a number of threads, mbarrier, mapa and fence.
Handler DecodeBarrier(Decoder& decoder);

// bar.warp, shfl, vote, elect, ldmatrix, stmatrix and mma.
Handler DecodeCollective(Decoder& decoder);

// wgmma and setmaxnreg.
Handler DecodeWarpgroup(Decoder& decoder);

// These two share their opcodes, so the caller takes the type and chooses.
Handler DecodeIntegerArithmetic(Decoder& decoder, Type type);
Handler DecodeFloatArithmetic(Decoder& decoder, Type type);

}  // namespace tenon::kernels::cuda::emulator

#endif  // TENON_KERNELS_CUDA_EMULATOR_INSTRUCTIONS_OPCODES_H_
