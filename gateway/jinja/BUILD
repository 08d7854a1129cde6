# The part of Jinja that chat templates use. template.h is the way in.

load("//tools/fuzz:fuzz.bzl", "fuzzer")

package(default_visibility = ["//visibility:private"])

cc_library(
    name = "attributes",
    srcs = ["attributes.cc"],
    hdrs = ["attributes.h"],
    deps = [
        ":budget",
        ":error",
        ":operators",
        ":printing",
        ":strings",
        ":value",
        "//gateway/text:utf8",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "budget",
    srcs = ["budget.cc"],
    hdrs = ["budget.h"],
    deps = [
        ":error",
        ":limits",
    ],
)

cc_library(
    name = "error",
    hdrs = ["error.h"],
    deps = ["@deps//:abseil"],
)

cc_library(
    name = "evaluator",
    srcs = ["evaluator.cc"],
    hdrs = ["evaluator.h"],
    deps = [
        ":attributes",
        ":budget",
        ":error",
        ":filters",
        ":objects",
        ":operators",
        ":predicates",
        ":printing",
        ":syntax",
        ":value",
        "//gateway/text:utf8",
    ],
)

cc_library(
    name = "expression_parser",
    srcs = ["expression_parser.cc"],
    hdrs = ["expression_parser.h"],
    deps = [
        ":budget",
        ":error",
        ":lexer",
        ":syntax",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "filters",
    srcs = ["filters.cc"],
    hdrs = ["filters.h"],
    deps = [
        ":attributes",
        ":budget",
        ":error",
        ":operators",
        ":printing",
        ":sequence_filters",
        ":strings",
        ":value",
        "//gateway/text:utf8",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "lexer",
    srcs = ["lexer.cc"],
    hdrs = ["lexer.h"],
    deps = [
        ":error",
        ":strings",
        "//gateway/text:code_point",
        "//gateway/text:utf8",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "objects",
    srcs = ["objects.cc"],
    hdrs = ["objects.h"],
    deps = [
        ":attributes",
        ":budget",
        ":error",
        ":operators",
        ":printing",
        ":value",
        "//gateway/text:utf8",
    ],
)

cc_library(
    name = "operators",
    srcs = ["operators.cc"],
    hdrs = ["operators.h"],
    deps = [
        ":budget",
        ":error",
        ":strings",
        ":value",
        "//gateway/text:utf8",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "parser",
    srcs = ["parser.cc"],
    hdrs = ["parser.h"],
    deps = [
        ":budget",
        ":error",
        ":expression_parser",
        ":lexer",
        ":syntax",
        "//gateway/text:utf8",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "predicates",
    srcs = ["predicates.cc"],
    hdrs = ["predicates.h"],
    deps = [
        ":error",
        ":operators",
        ":printing",
        ":strings",
        ":value",
        "//gateway/text:utf8",
    ],
)

cc_library(
    name = "printing",
    srcs = ["printing.cc"],
    hdrs = ["printing.h"],
    deps = [
        ":budget",
        ":error",
        ":operators",
        ":strings",
        ":value",
        "//gateway/text:utf8",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "renderer",
    srcs = ["renderer.cc"],
    hdrs = ["renderer.h"],
    deps = [
        ":budget",
        ":error",
        ":evaluator",
        ":objects",
        ":printing",
        ":syntax",
        ":value",
    ],
)

cc_library(
    name = "sequence_filters",
    srcs = ["sequence_filters.cc"],
    hdrs = ["sequence_filters.h"],
    deps = [
        ":attributes",
        ":budget",
        ":error",
        ":operators",
        ":predicates",
        ":printing",
        ":strings",
        ":value",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "strings",
    srcs = ["strings.cc"],
    hdrs = ["strings.h"],
    deps = [
        ":budget",
        ":error",
        ":value",
        "//gateway/text:code_point",
        "//gateway/text:utf8",
        "@deps//:utf8proc",
    ],
)

cc_library(
    name = "syntax",
    hdrs = ["syntax.h"],
    deps = [
        ":error",
        ":value",
    ],
)

cc_library(
    name = "template",
    srcs = ["template.cc"],
    hdrs = ["template.h"],
    visibility = ["//gateway:__pkg__"],
    deps = [
        ":budget",
        ":error",
        ":limits",
        ":parser",
        ":renderer",
        ":value",
        "//common:status",
        "//gateway/text:utf8",
        "@deps//:abseil",
        "@deps//:json",
    ],
)

cc_library(
    name = "value",
    srcs = ["value.cc"],
    hdrs = ["value.h"],
    deps = [
        ":budget",
        ":error",
        "//gateway/text:utf8",
    ],
)

cc_library(
    name = "limits",
    hdrs = ["limits.h"],
    visibility = ["//gateway:__pkg__"],
)

fuzzer(
    name = "template_fuzzer",
    deps = [
        ":template",
        "//gateway/text:utf8",
        "@deps//:abseil",
    ],
)
