# Paged attention and the KV write.

load("//tools:folder.bzl", "folder_library")

package(default_visibility = ["//visibility:private"])

folder_library(
    name = "attention",
    tiled_srcs = [
        "decode_attention.cu",
        "prefill_attention.cu",
    ],
    visibility = ["//kernels/cuda:__pkg__"],
    deps = [
        "//common/base",
        "//common/ir:types",
        "//common/quantization",
        "//kernels/api",
        "//kernels/cuda:device_info",
        "//kernels/cuda/attention/hopper",
        "//kernels/cuda/common",
        "//kernels/cuda/tuning:table",
        "@cuda//:runtime",
        "@deps//:abseil",
    ],
)

cc_test(
    name = "attention_plan_test",
    size = "small",
    srcs = ["attention_plan_test.cc"],
    deps = [
        ":attention",
        "@cuda//:cudart",
        "@deps//:gtest_main",
    ],
)
