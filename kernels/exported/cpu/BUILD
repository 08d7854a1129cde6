# The CPU's primitives for exported graphs.

package(default_visibility = ["//visibility:private"])

# As in //kernels/cpu.
VECTOR_TARGETS = ["'HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2)'"]

# Highway compiles these once for each instruction set, by including them again.
VECTOR_SOURCES = [
    "attention.cc",
    "rowwise.cc",
]

cc_library(
    name = "kernels",
    srcs = VECTOR_SOURCES + ["loops.cc"],
    hdrs = ["kernels.h"],
    local_defines = VECTOR_TARGETS,
    textual_hdrs = VECTOR_SOURCES,
    deps = [
        "//common:index",
        "//kernels/cpu:cpu_ops",
        "//kernels/exported:definitions",
        "//kernels/exported:primitives",
        "@deps//:abseil",
        "@deps//:highway",
    ],
)

cc_library(
    name = "onednn",
    srcs = ["onednn.cc"],
    hdrs = ["onednn.h"],
    deps = [
        "//common:status",
        "//kernels:ops",
        "//kernels/cpu:thread_pool",
        "//kernels/exported:device",
        "//kernels/exported:memory_pool",
        "//kernels/exported:primitives",
        "@deps//:abseil",
        "@deps//:onednn",
    ],
)

cc_library(
    name = "winograd",
    srcs = ["winograd.cc"],
    hdrs = ["winograd.h"],
    local_defines = VECTOR_TARGETS,
    textual_hdrs = ["winograd.cc"],
    deps = [
        ":kernels",
        "//common:byte_size",
        "//common:index",
        "//common:status",
        "//kernels/cpu:cpu_ops",
        "//kernels/exported:definitions",
        "//kernels/exported:device",
        "//kernels/exported:memory_pool",
        "//kernels/exported:primitives",
        "@deps//:abseil",
        "@deps//:highway",
    ],
)

cc_library(
    name = "cpu_device",
    srcs = ["cpu_device.cc"],
    hdrs = ["cpu_device.h"],
    visibility = ["//kernels/cpu:__pkg__"],
    deps = [
        ":kernels",
        ":onednn",
        ":winograd",
        "//common:status",
        "//kernels:backend",
        "//kernels/cpu:cpu_ops",
        "//kernels/exported:definitions",
        "//kernels/exported:device",
    ],
)
