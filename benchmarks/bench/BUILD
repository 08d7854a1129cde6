package(default_visibility = ["//visibility:private"])

cc_library(
    name = "trace",
    srcs = ["trace.cc"],
    hdrs = ["trace.h"],
    visibility = ["//benchmarks:__subpackages__"],
    deps = [
        "//benchmarks/loadgen:text_lines",
        "//common:mapped_file",
        "//common:status",
        "@deps//:abseil",
    ],
)

cc_test(
    name = "trace_test",
    size = "small",
    srcs = ["trace_test.cc"],
    deps = [
        ":trace",
        "//common:status_testing",
        "@deps//:abseil",
        "@deps//:gtest_main",
    ],
)
