# The command line: flags and wiring.

package(default_visibility = ["//visibility:private"])

cc_library(
    name = "command",
    srcs = ["command.cc"],
    hdrs = ["command.h"],
    copts = ["-O0"],
    visibility = ["//benchmarks:__subpackages__"],
    deps = ["//tools:cli11", "@deps//:abseil"],
)


cc_library(
    name = "bench_command",
    srcs = ["bench_command.cc"],
    hdrs = ["bench_command.h"],
    copts = ["-O0"],
    visibility = ["//benchmarks/bench:__pkg__"],
    deps = [
        ":command",
        "//benchmarks/bench",
        "//benchmarks/bench:options",
        "//tools:cli11",
    ],
)
