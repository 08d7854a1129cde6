# The back end that defines every op: plain, slow and obviously right.

package(default_visibility = ["//visibility:private"])

cc_library(
    name = "reference_ops",
    srcs = [
        "dense.cc",
        "elements.h",
        "paged.cc",
        "sampling.cc",
        "whole_sequences.cc",
    ],
    hdrs = ["reference_ops.h"],
    visibility = ["//kernels:__subpackages__"],
    deps = [
        "//common:activation",
        "//common:float_convert",
        "//common:index",
        "//common:step_buffers",
        "//kernels:ops",
        "//kernels:random",
    ],
)

cc_library(
    name = "reference_backend",
    srcs = ["reference_backend.cc"],
    hdrs = ["reference_backend.h"],
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":reference_ops",
        "//kernels:backend",
        "//kernels/exported:reference_device",
        "//kernels/host:host_backend",
    ],
)
