# The search for a packing that is tighter than a greedy one.

package(default_visibility = ["//visibility:private"])

cc_library(
    name = "lower_bound",
    srcs = ["lower_bound.cc"],
    hdrs = ["lower_bound.h"],
    visibility = [
        "//benchmarks/planner:__pkg__",
        "//cli:__pkg__",
        "//planner:__subpackages__",
    ],
    deps = [
        "//planner:packing",
        "@deps//:abseil",
    ],
)
