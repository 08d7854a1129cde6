# Runs the CUDA back end's own objects on a CPU, and checks them as they run.
# docs/cuda-emulator.md describes it. It is for tests, and in no release.

load(":emulator.bzl", "emulator_library")

package(default_visibility = ["//visibility:private"])

emulator_library(
    name = "ptx",
    deps = [
        "@cuda//:runtime",
        "@deps//:abseil",
        "@deps//:zstd",
    ],
)

emulator_library(
    name = "machine",
    deps = [
        ":ptx",
        "//common/base",
        "@deps//:abseil",
    ],
)

emulator_library(
    name = "instructions",
    deps = [
        ":machine",
        ":ptx",
        "//common/base",
        "@deps//:abseil",
    ],
)

# Takes the place of @cuda//:cudart, and of the part of cuBLASLt that needs a card.
emulator_library(
    name = "runtime",
    visibility = [
        "//benchmarks/kernels:__pkg__",
        "//kernels/cuda:__subpackages__",
        "//tests/cuda:__pkg__",
    ],
    deps = [
        ":instructions",
        ":machine",
        ":ptx",
        "//common/base",
        "@cuda//:cublaslt",
        "@cuda//:runtime",
        "@deps//:abseil",
    ],
    alwayslink = True,
)

# The plug-in, on the emulator. Tenon loads the driver and then the plug-in. This
# file has the name of the one and the soname of the other, so any of Tenon's
# programs uses the emulator if this folder is in its LD_LIBRARY_PATH.
cc_binary(
    name = "libcuda.so.1",
    testonly = True,
    linkopts = [
        "-Wl,-soname,libtenon_cuda.so",
        "-Wl,--no-undefined",
    ],
    linkshared = True,
    visibility = [
        "//kernels:__subpackages__",
        "//tests:__subpackages__",
        "//tools/gpu_bundle:__pkg__",
    ],
    deps = [
        ":runtime",
        "//kernels/cuda:entry_point",
    ],
)

sh_binary(
    name = "tenon",
    testonly = True,
    srcs = ["tenon.sh"],
    data = [
        ":libcuda.so.1",
        "//cli:tenon",
    ],
    visibility = ["//visibility:public"],
)

cc_test(
    name = "emulator_test",
    size = "small",
    srcs = [
        "instructions/hopper_test.cc",
        "instructions/instructions_test.cc",
        "machine/checks_test.cc",
        "runtime/runtime_test.cc",
        "testing/ptx_runner.h",
    ],
    deps = [
        ":instructions",
        ":machine",
        ":ptx",
        ":runtime",
        "//common/base",
        "//common/testing",
        "@cuda//:runtime",
        "@deps//:abseil",
        "@deps//:gtest_main",
    ],
)

cc_test(
    name = "fragments_test",
    size = "small",
    srcs = [
        "instructions/fragments.h",
        "instructions/fragments_test.cc",
    ],
    deps = [
        "@deps//:gtest_main",
        "@flashinfer//:cutlass",
    ],
)

cc_test(
    name = "planted_bugs_test",
    size = "small",
    srcs = ["planted_bugs_test.cc"],
    linkopts = [
        "-Wl,--wrap=cudaFuncSetAttribute",
        "-Wl,--wrap=cudaLaunchKernelExC",
    ],
    deps = [
        ":runtime",
        "//common/testing",
        "//kernels/api",
        "//kernels/cuda",
        "//kernels/testing",
        "@cuda//:runtime",
        "@deps//:abseil",
        "@deps//:gtest_main",
    ],
)

cc_test(
    name = "quantized_matmul_test",
    size = "small",
    srcs = ["quantized_matmul_test.cc"],
    deps = [
        ":runtime",
        "//common/testing",
        "//kernels/api",
        "//kernels/cuda",
        "//kernels/testing:op_rig",
        "@deps//:gtest_main",
    ],
)
