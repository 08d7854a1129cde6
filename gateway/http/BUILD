# An asynchronous HTTP/1.1 server that knows nothing of the routes.

package(default_visibility = ["//visibility:private"])

cc_library(
    name = "conversation",
    srcs = ["conversation.cc"],
    hdrs = ["conversation.h"],
    deps = [
        ":exchange",
        ":limits",
        ":message",
        ":request_parser",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "exchange",
    hdrs = ["exchange.h"],
    visibility = ["//gateway/openai:__pkg__"],
    deps = [":message"],
)

cc_library(
    name = "limits",
    hdrs = ["limits.h"],
    visibility = ["//gateway:__pkg__"],
    deps = ["@deps//:abseil"],
)

cc_library(
    name = "message",
    srcs = ["message.cc"],
    hdrs = ["message.h"],
    visibility = ["//gateway/openai:__pkg__"],
    deps = ["@deps//:abseil"],
)

cc_library(
    name = "request_parser",
    srcs = ["request_parser.cc"],
    hdrs = ["request_parser.h"],
    deps = [
        ":limits",
        ":message",
        "@deps//:abseil",
        "@deps//:beast",
    ],
)

cc_library(
    name = "server",
    srcs = ["server.cc"],
    hdrs = ["server.h"],
    visibility = ["//gateway:__pkg__"],
    deps = [
        ":conversation",
        ":exchange",
        ":limits",
        "//common:status",
        "@deps//:abseil",
        "@deps//:beast",
    ],
)
