# FlashInfer's prefill attention, for compute capability 9.0.

load("//tools:folder.bzl", "folder_library")

package(default_visibility = ["//visibility:private"])

folder_library(
    name = "hopper",
    hopper_srcs = ["flashinfer_prefill.cu"],
    tiled_srcs = ["flashinfer_prefill.cu"],
    visibility = ["//kernels/cuda:__subpackages__"],
    deps = [
        "//common/base",
        "//common/ir:types",
        "//kernels/api",
        "//kernels/cuda:device_info",
        "//kernels/cuda/common",
        "//kernels/cuda/tuning:table",
        "@cuda//:runtime",
    ],
)

cc_test(
    name = "hopper_prefill_test",
    size = "small",
    srcs = ["hopper_prefill_test.cc"],
    deps = [
        ":hopper",
        "//common/base",
        "//common/testing",
        "//kernels/cuda",
        "//kernels/cuda/emulator:runtime",
        "//kernels/testing",
        "//kernels/testing:op_rig",
        "@deps//:gtest_main",
    ],
)
