# The kernel service: runs a Program on a back end.

load("//tools:proto.bzl", "tenon_proto_library")

package(default_visibility = ["//visibility:private"])

tenon_proto_library(
    name = "kernels_proto",
    src = "kernels.proto",
    service_visibility = ["//visibility:public"],
    visibility = ["//visibility:public"],
    deps = [
        "//common:program_proto",
        "//common:sampling_proto",
    ],
)

cc_library(
    name = "ops",
    hdrs = ["ops.h"],
    visibility = [
        "//benchmarks:__subpackages__",
        "//kernels:__subpackages__",
        "//tests:__pkg__",
    ],
    deps = [
        "//common:activation",
        "//common:dtype",
        "//common:step_buffers",
    ],
)

cc_library(
    name = "backend",
    srcs = ["backend.cc"],
    hdrs = ["backend.h"],
    visibility = [
        "//benchmarks:__subpackages__",
        "//kernels:__subpackages__",
        "//tests:__pkg__",
    ],
    deps = [
        ":ops",
        "//common:dtype",
        "//common:status",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "plugin",
    hdrs = ["plugin.h"],
    visibility = ["//kernels/cuda:__pkg__"],
    deps = [
        ":backend",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "random",
    hdrs = ["random.h"],
    visibility = ["//kernels:__subpackages__"],
    deps = ["//common:host_device"],
)
