package(default_visibility = ["//visibility:private"])

cc_library(
    name = "text_lines",
    srcs = ["text_lines.cc"],
    hdrs = ["text_lines.h"],
    visibility = ["//benchmarks/bench:__pkg__"],
    deps = [
        "//common:status",
        "@deps//:abseil",
    ],
)
