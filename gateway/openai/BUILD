# The OpenAI API.

package(default_visibility = ["//visibility:private"])

cc_library(
    name = "api",
    srcs = ["api.cc"],
    hdrs = ["api.h"],
    visibility = ["//gateway:__pkg__"],
    deps = [
        ":completion_request",
        ":completion_sink",
        ":errors",
        "//common:status",
        "//gateway/generation:text_config",
        "//gateway/routing:intake",
        "//gateway/routing:router",
        "//gateway/text:json_writer",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "choice_writer",
    srcs = ["choice_writer.cc"],
    hdrs = ["choice_writer.h"],
    deps = [
        "//gateway/generation:sink",
        "//gateway/text:json_writer",
        "//gateway/text:utf8",
        "//gateway/tokenizer",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "completion_request",
    srcs = ["completion_request.cc"],
    hdrs = ["completion_request.h"],
    deps = [
        ":request_body",
        ":request_fields",
        "//common:status",
        "//gateway/generation",
        "//gateway/generation:request_limits",
        "//gateway/generation:sampling_options",
        "//gateway/text:json_field",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "completion_sink",
    srcs = ["completion_sink.cc"],
    hdrs = ["completion_sink.h"],
    deps = [
        ":choice_writer",
        ":completion_request",
        ":errors",
        "//common:status",
        "//gateway/generation",
        "//gateway/generation:sink",
        "//gateway/http:exchange",
        "//gateway/text:json_field",
        "//gateway/text:json_writer",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "errors",
    srcs = ["errors.cc"],
    hdrs = ["errors.h"],
    visibility = ["//gateway:__subpackages__"],
    deps = [
        "//gateway/http:message",
        "//gateway/text:json_field",
        "//gateway/text:json_writer",
        "//gateway/text:utf8",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "request_body",
    srcs = ["request_body.cc"],
    hdrs = ["request_body.h"],
    visibility = ["//gateway:__subpackages__"],
    deps = [
        "//common:status",
        "//gateway/generation:request_limits",
        "//gateway/text:json_field",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "request_fields",
    srcs = ["request_fields.cc"],
    hdrs = ["request_fields.h"],
    visibility = ["//gateway:__subpackages__"],
    deps = [
        "//common:status",
        "//gateway/generation",
        "//gateway/generation:request_limits",
        "//gateway/text:json_field",
        "//gateway/text:utf8",
        "@deps//:abseil",
    ],
)
