# What `tenon plan` writes.

package(default_visibility = ["//visibility:private"])

cc_library(
    name = "formats",
    srcs = [
        "html.cc",
        "json.cc",
        "text.cc",
    ],
    hdrs = ["formats.h"],
    copts = ["-O0"],
    visibility = ["//cli:__pkg__"],
    deps = [
        ":report",
        "//common:byte_size",
        "//common:json",
        "//planner/packing:lower_bound",
        "@deps//:abseil",
        "@deps//:json",
    ],
)

cc_library(
    name = "make_report",
    srcs = ["make_report.cc"],
    hdrs = ["make_report.h"],
    copts = ["-O0"],
    visibility = ["//cli:__pkg__"],
    deps = [
        ":report",
        "//common:exported_proto",
        "//common:index",
        "//common:ir",
        "//planner:packing",
        "//planner:planner_proto",
        "//planner/packing:lower_bound",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "report",
    hdrs = ["report.h"],
    deps = ["//planner:packing"],
)
