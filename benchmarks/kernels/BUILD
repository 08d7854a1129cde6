load("//tools:python.bzl", "pytest_test")

package(default_visibility = ["//visibility:private"])

cc_binary(
    name = "kernels_benchmark",
    srcs = ["kernels_benchmark.cc"],
    visibility = [
        "//benchmarks/peers:__pkg__",
        "//tools/gpu_bundle:__pkg__",
    ],
    deps = [
        "//common/base",
        "//kernels:backends",
        "//kernels/testing:op_rig",
        "@deps//:benchmark",
    ],
)

# Highway includes the source again for each instruction set.
cc_library(
    name = "ceilings_source",
    textual_hdrs = ["ceilings_benchmark.cc"],
)

cc_binary(
    name = "ceilings_benchmark",
    srcs = ["ceilings_benchmark.cc"],
    visibility = ["//benchmarks/peers:__pkg__"],
    deps = [
        ":ceilings_source",
        "//common/base",
        "//kernels/cpu/common",
        "//kernels/cpu/common:thread_pool",
        "//kernels/host",
        "@deps//:benchmark_main",
        "@deps//:highway",
    ],
)

cc_library(
    name = "kernel_groups",
    hdrs = ["kernel_groups.h"],
    deps = [
        "//common/base",
        "//kernels/api",
    ],
)

cc_binary(
    name = "step_breakdown",
    srcs = ["step_breakdown.cc"],
    visibility = [
        "//benchmarks/peers:__pkg__",
        "//tools/gpu_bundle:__pkg__",
    ],
    deps = [
        ":decoder_steps",
        ":kernel_groups",
        "//common/base",
        "//kernels:backends",
        "//kernels/runtime",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "decoder_steps",
    srcs = ["decoder_steps.cc"],
    hdrs = ["decoder_steps.h"],
    deps = [
        "//common/base",
        "//common/ir",
        "//kernels:kernels_proto",
        "//kernels/api",
        "//kernels/runtime",
        "//models",
        "//planner",
        "@deps//:abseil",
    ],
)

cc_binary(
    name = "instruction_counts",
    testonly = True,
    srcs = [
        "instruction_counts.cc",
        "kernel_counts.cc",
        "kernel_counts.h",
    ],
    deps = [
        ":decoder_steps",
        "//common/base",
        "//kernels/api",
        "//kernels/cuda",
        "//kernels/cuda/emulator:runtime",
        "//kernels/cuda/tuning:table",
        "//kernels/runtime",
        "//kernels/testing:op_rig",
        "@deps//:abseil",
    ],
)

pytest_test(
    name = "instruction_counts_test",
    size = "medium",
    data = [
        ":instruction_counts",
        "//tests/support:checkpoints",
        "//tests/support:server",
    ],
)
