# Tool calls and reasoning in a model's text.

package(default_visibility = ["//visibility:private"])

cc_library(
    name = "answer_grammar",
    srcs = ["answer_grammar.cc"],
    hdrs = ["answer_grammar.h"],
    visibility = ["//gateway/openai:__pkg__"],
    deps = [
        ":dialect",
        ":reasoning",
        "//gateway/constraints:ebnf",
        "//gateway/generation:spec",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "answer_parser",
    srcs = ["answer_parser.cc"],
    hdrs = ["answer_parser.h"],
    visibility = ["//gateway/openai:__pkg__"],
    deps = [
        ":call_parser",
        ":dialect",
        ":reasoning",
    ],
)

cc_test(
    name = "answer_parser_test",
    size = "small",
    srcs = ["answer_parser_test.cc"],
    deps = [
        ":answer_parser",
        "//gateway/text:utf8",
        "@deps//:abseil",
        "@deps//:gtest_main",
    ],
)

cc_library(
    name = "call_head",
    srcs = ["call_head.cc"],
    hdrs = ["call_head.h"],
    deps = ["@deps//:abseil"],
)

cc_library(
    name = "call_parser",
    srcs = ["call_parser.cc"],
    hdrs = ["call_parser.h"],
    deps = [
        ":call_head",
        ":dialect",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "dialect",
    hdrs = ["dialect.h"],
    visibility = ["//gateway:__subpackages__"],
    deps = [],
)

cc_library(
    name = "reasoning",
    srcs = ["reasoning.cc"],
    hdrs = ["reasoning.h"],
    visibility = ["//gateway/openai:__pkg__"],
    deps = [
        ":dialect",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "recognition",
    srcs = ["recognition.cc"],
    hdrs = ["recognition.h"],
    visibility = ["//gateway/generation:__pkg__"],
    deps = [
        ":dialect",
        "//gateway:chat_template",
        "//gateway/text:ordered_json",
        "@deps//:abseil",
        "@deps//:json",
    ],
)
