# The tiles and splits of the CUDA back end, and the sweep that chooses them on a card.

load("//tools:folder.bzl", "folder_library")

package(default_visibility = ["//visibility:private"])

TABLE = [
    "for_tile.cuh",
    "table.h",
    "tuning.h",
]

# The linker takes these objects in place of the back end's own, which define the same functions.
ALL_TILES = [
    "//kernels/cuda/attention:attention_all_tiles",
    "//kernels/cuda/attention/hopper:hopper_all_tiles",
    "//kernels/cuda/matmul:matmul_all_tiles",
]

cc_library(
    name = "table",
    hdrs = TABLE,
    visibility = [
        "//benchmarks/kernels:__pkg__",
        "//kernels/cuda:__subpackages__",
    ],
)

exports_files(
    ["table.h"],
    visibility = ["//tests/cuda:__pkg__"],
)

folder_library(
    name = "tuning",
    testonly = True,
    exclude = TABLE + ["sweep_main.cc"],
    deps = [
        ":table",
        "//common/base",
        "//common/quantization",
        "//kernels/api",
        "//kernels/cuda",
        "//kernels/cuda/attention/hopper",
        "//kernels/testing",
        "//kernels/testing:op_rig",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "main",
    testonly = True,
    srcs = ["sweep_main.cc"],
    deps = [
        ":tuning",
        "@deps//:abseil",
    ],
)

# These two are manual, because all the tiles take minutes to compile.
cc_binary(
    name = "sweep",
    testonly = True,
    srcs = ALL_TILES,
    tags = ["manual"],
    visibility = ["//tools/gpu_bundle:__pkg__"],
    deps = [
        ":main",
        "@cuda//:cudart",
    ],
)

# The whole sweep on the emulator, with small shapes. It checks every candidate, and its timings mean nothing.
cc_test(
    name = "rehearsal",
    size = "large",
    srcs = ALL_TILES,
    args = ["rehearsed.h"],
    tags = ["manual"],
    deps = [
        ":main",
        "//kernels/cuda/emulator:runtime",
    ],
)

cc_test(
    name = "sweep_test",
    size = "medium",
    srcs = ["sweep_test.cc"],
    data = ["table.h"],
    deps = [
        ":table",
        ":tuning",
        "//common/base",
        "//common/testing",
        "//kernels/cuda/emulator:runtime",
        "@deps//:abseil",
        "@deps//:gtest_main",
    ],
)
