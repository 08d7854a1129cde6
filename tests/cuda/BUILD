# The CUDA back end under the executor and the whole server.

load("@cuda//:home.bzl", "HAS_CARD")
load("//kernels/cuda/emulator:emulator.bzl", "CUDA_TEST_DATA", "CUDA_TEST_ENV")
load("//tools:python.bzl", "pytest_test")

package(default_visibility = ["//visibility:private"])

# Always on the emulator, which it makes as awkward as a card may be.
cc_test(
    name = "executor_test",
    size = "small",
    srcs = ["executor_test.cc"],
    linkopts = ["-Wl,--wrap=cublasLtMatmul"],
    deps = [
        "//common/base",
        "//common/testing",
        "//kernels/cuda",
        "//kernels/cuda/emulator:runtime",
        "//kernels/runtime",
        "//kernels/testing",
        "//planner",
        "//planner/testing",
        "@cuda//:cublaslt",
        "@deps//:gtest_main",
    ],
)

pytest_test(
    name = "serving_test",
    size = "medium",
    data = [
        "//cli:tenon",
        "//gateway:server",
        "//kernels:server",
        "//kernels/cuda:libtenon_cuda.so",
        "//kernels/cuda/tuning:table.h",
        "//planner:server",
        "//scheduler:server",
        "//tests/support:answers",
        "//tests/support:cluster",
        "//tests/support:exported_models",
        "//tests/support:families",
    ] + CUDA_TEST_DATA,
    env = CUDA_TEST_ENV,
)

_TENON = "//cli:tenon" if HAS_CARD else "//kernels/cuda/emulator:tenon"

pytest_test(
    name = "real_model_test",
    size = "medium",
    data = [
        _TENON,
        "//kernels/cuda:libtenon_cuda.so",
        "//tests/support:answers",
    ],
    env = {"TENON_BINARY": _TENON.lstrip("/").replace(":", "/")},
)
