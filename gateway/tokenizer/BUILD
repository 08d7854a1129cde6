# Text to token ids and back, as tokenizer.json describes.

load("//tools:python.bzl", "pytest_test")

package(default_visibility = ["//visibility:private"])

cc_library(
    name = "added_tokens",
    srcs = ["added_tokens.cc"],
    hdrs = ["added_tokens.h"],
    deps = [
        ":component",
        ":regex",
        "//common:status",
        "//gateway/text:json_field",
        "//gateway/text:utf8",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "bpe",
    srcs = ["bpe.cc"],
    hdrs = ["bpe.h"],
    deps = [
        ":component",
        ":word_model",
        "//common:status",
        "//gateway/text:json_field",
        "//gateway/text:utf8",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "byte_level",
    srcs = ["byte_level.cc"],
    hdrs = ["byte_level.h"],
    visibility = [
        "//benchmarks/gateway:__pkg__",
        "//gateway:__pkg__",
    ],
)

cc_library(
    name = "component",
    hdrs = ["component.h"],
    deps = [
        "//gateway/text:json_field",
        "//gateway/text:utf8",
        "@deps//:abseil",
    ],
)

cc_binary(
    name = "driver",
    testonly = True,
    srcs = ["driver.cc"],
    deps = [
        ":component",
        ":tokenizer",
        "//common:status",
        "//gateway/text:json_field",
        "//gateway/text:json_writer",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "normalizer",
    srcs = ["normalizer.cc"],
    hdrs = ["normalizer.h"],
    deps = [
        ":component",
        ":sequence",
        "//common:status",
        "//gateway/text:json_field",
        "@deps//:abseil",
        "@deps//:utf8proc",
    ],
)

cc_library(
    name = "post_processor",
    srcs = ["post_processor.cc"],
    hdrs = ["post_processor.h"],
    deps = [
        ":component",
        ":sequence",
        "//common:status",
        "//gateway/text:json_field",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "pre_tokenizer",
    srcs = ["pre_tokenizer.cc"],
    hdrs = ["pre_tokenizer.h"],
    deps = [
        ":byte_level",
        ":component",
        ":regex",
        ":sequence",
        "//common:status",
        "//gateway/text:json_field",
        "//gateway/text:utf8",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "regex",
    srcs = ["regex.cc"],
    hdrs = ["regex.h"],
    deps = [
        "//common:status",
        "@deps//:abseil",
        "@deps//:pcre2",
    ],
)

cc_library(
    name = "sequence",
    srcs = ["sequence.cc"],
    hdrs = ["sequence.h"],
    deps = [
        "//common:status",
        "//gateway/text:json_field",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "tokenizer",
    srcs = ["tokenizer.cc"],
    hdrs = ["tokenizer.h"],
    visibility = [
        "//benchmarks/gateway:__pkg__",
        "//gateway:__subpackages__",
    ],
    deps = [
        ":added_tokens",
        ":bpe",
        ":byte_level",
        ":component",
        ":normalizer",
        ":post_processor",
        ":pre_tokenizer",
        ":word_model",
        "//common:status",
        "//gateway/text:json_field",
        "//gateway/text:utf8",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "word_model",
    hdrs = ["word_model.h"],
    deps = ["@deps//:abseil"],
)

pytest_test(
    name = "tokenizer_test",
    size = "medium",
    data = [":driver"],
)
