# The CUDA back end. //kernels:conformance_test checks its kernels, on a GPU or on emulator/.

load("//tools:cuda.bzl", "if_cuda")
load("//tools:folder.bzl", "folder_library")

package(default_visibility = ["//visibility:private"])

folder_library(
    name = "cuda",
    exclude = [
        "device_info.h",
        "page_size.h",
        "plugin.cc",
    ],
    visibility = [
        "//benchmarks/kernels:__pkg__",
        "//kernels/cuda:__subpackages__",
        "//tests/cuda:__pkg__",
    ],
    deps = [
        ":device_info",
        "//common/base",
        "//common/ir:types",
        "//kernels/api",
        "//kernels/cuda/attention",
        "//kernels/cuda/common",
        "//kernels/cuda/exported",
        "//kernels/cuda/lora",
        "//kernels/cuda/matmul",
        "//kernels/cuda/recurrent",
        "//kernels/cuda/rowwise",
        "//kernels/cuda/sampling",
        "//kernels/cuda/tuning:table",
        "@cuda//:runtime",
        "@deps//:abseil",
    ],
)

# It needs no toolkit.
cc_library(
    name = "device_info",
    hdrs = [
        "device_info.h",
        "page_size.h",
    ],
    visibility = [
        "//benchmarks/planner:__pkg__",
        "//cli:__pkg__",
        "//kernels/cuda/attention:__subpackages__",
    ],
    deps = ["//kernels/api"],
)

# The back end, or nothing where there is no CUDA toolkit.
filegroup(
    name = "plugin",
    srcs = if_cuda([":libtenon_cuda.so"]),
    visibility = [
        "//:__pkg__",
        "//kernels:__pkg__",
    ],
)

cc_library(
    name = "entry_point",
    srcs = ["plugin.cc"],
    additional_linker_inputs = ["exports.lds"],
    linkopts = ["-Wl,--version-script=$(location exports.lds)"],
    visibility = ["//kernels/cuda/emulator:__pkg__"],
    deps = [
        ":cuda",
        "//kernels/api",
        "//kernels/cuda/tuning:table",
    ],
    alwayslink = True,
)

cc_binary(
    name = "libtenon_cuda.so",
    linkopts = ["-Wl,--no-undefined"],
    linkshared = True,
    visibility = [
        "//tests/cuda:__pkg__",
        "//tools/gpu_bundle:__pkg__",
    ],
    deps = [
        ":entry_point",
        "@cuda//:cudart",
    ],
)

cc_test(
    name = "plugin_test",
    size = "small",
    srcs = ["plugin_test.cc"],
    data = [":libtenon_cuda.so"],
    deps = [
        "//common/testing",
        "//kernels/api",
        "@deps//:gtest_main",
    ],
)

cc_test(
    name = "op_support_test",
    size = "small",
    srcs = ["op_support_test.cc"],
    deps = [
        ":cuda",
        "//common/testing",
        "@cuda//:cudart",
        "@deps//:gtest_main",
    ],
)
