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

