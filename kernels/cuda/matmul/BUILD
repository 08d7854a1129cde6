# Matmuls: cuBLASLt's, and our own.

load("//tools:folder.bzl", "folder_library")

package(default_visibility = ["//visibility:private"])

folder_library(
    name = "matmul",
    tiled_srcs = [
        "gated_matmul.cu",
        "weight_only_matmul.cu",
    ],
    visibility = ["//kernels/cuda:__pkg__"],
    deps = [
        "//common/base",
        "//common/ir:types",
        "//common/quantization",
        "//kernels/api",
        "//kernels/cuda/common",
        "//kernels/cuda/rowwise",
        "//kernels/cuda/tuning:table",
        "@cuda//:cublaslt",
        "@cuda//:runtime",
        "@deps//:abseil",
    ],
)

cc_test(
    name = "algorithm_table_test",
    size = "small",
    srcs = ["algorithm_table_test.cc"],
    deps = [
        ":matmul",
        "//common/testing",
        "//kernels/cuda/common",
        "@cuda//:cudart",
        "@deps//:gtest_main",
    ],
)

cc_test(
    name = "cancelling_rows_test",
    size = "small",
    srcs = ["cancelling_rows_test.cc"],
    deps = [
        ":matmul",
        "//common/ir:types",
        "@cuda//:cudart",
        "@deps//:gtest_main",
    ],
)

cc_test(
    name = "matmul_problem_test",
    size = "small",
    srcs = ["matmul_problem_test.cc"],
    deps = [
        ":matmul",
        "//common/testing",
        "@cuda//:cudart",
        "@deps//:gtest_main",
    ],
)
