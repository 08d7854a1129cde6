# The CUDA plug-in's primitives for exported graphs.

load("//tools:cuda.bzl", "cuda_library")

package(default_visibility = ["//visibility:private"])

cuda_library(
    name = "attention",
    src = "attention.cu",
    hdrs = ["kernels.h"],
    deps = [
        "//common:index",
        "//kernels/cuda:launch",
        "//kernels/cuda:reduce",
        "//kernels/exported:primitives",
    ],
)

cuda_library(
    name = "plain",
    src = "plain.cu",
    hdrs = ["kernels.h"],
    deps = [
        "//common:index",
        "//kernels/cuda:launch",
        "//kernels/exported:definitions",
        "//kernels/exported:primitives",
    ],
)

cuda_library(
    name = "rows",
    src = "rows.cu",
    hdrs = ["kernels.h"],
    deps = [
        "//common:index",
        "//kernels/cuda:launch",
        "//kernels/cuda:reduce",
        "//kernels/exported:primitives",
    ],
)

cc_library(
    name = "cuda_device",
    srcs = ["cuda_device.cc"],
    hdrs = ["cuda_device.h"],
    visibility = ["//kernels/cuda:__pkg__"],
    deps = [
        ":attention",
        ":plain",
        ":rows",
        "//common:status",
        "//kernels:backend",
        "//kernels/cuda:handles",
        "//kernels/exported:device",
        "@cuda//:runtime",
    ],
)
