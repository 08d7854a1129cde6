# UTF-8, JSON and stop strings.

package(default_visibility = ["//visibility:private"])

cc_library(
    name = "code_point",
    hdrs = ["code_point.h"],
    visibility = ["//gateway:__subpackages__"],
    deps = ["@deps//:utf8proc"],
)

cc_library(
    name = "json_field",
    srcs = ["json_field.cc"],
    hdrs = ["json_field.h"],
    visibility = [
        "//benchmarks/gateway:__pkg__",
        "//gateway:__subpackages__",
    ],
    deps = [
        ":utf8",
        "//common:json",
        "//common:status",
        "@deps//:abseil",
        "@deps//:json",
    ],
)

cc_library(
    name = "json_writer",
    srcs = ["json_writer.cc"],
    hdrs = ["json_writer.h"],
    visibility = [
        "//benchmarks/gateway:__pkg__",
        "//gateway:__subpackages__",
    ],
    deps = ["@deps//:abseil"],
)

cc_library(
    name = "optional_file",
    hdrs = ["optional_file.h"],
    visibility = ["//gateway:__subpackages__"],
    deps = [
        ":json_field",
        "//common:status",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "ordered_json",
    srcs = ["ordered_json.cc"],
    hdrs = ["ordered_json.h"],
    visibility = ["//gateway:__subpackages__"],
    deps = [
        "@deps//:abseil",
        "@deps//:json",
    ],
)

cc_library(
    name = "stop_matcher",
    srcs = ["stop_matcher.cc"],
    hdrs = ["stop_matcher.h"],
    visibility = ["//gateway/generation:__pkg__"],
)

cc_test(
    name = "stop_matcher_test",
    size = "small",
    srcs = ["stop_matcher_test.cc"],
    deps = [
        ":stop_matcher",
        "@deps//:gtest_main",
    ],
)

cc_library(
    name = "utf8",
    srcs = ["utf8.cc"],
    hdrs = ["utf8.h"],
    visibility = ["//gateway:__subpackages__"],
)
