# The scheduler service: requests become steps.

load("//tools:proto.bzl", "tenon_proto_library")

package(default_visibility = ["//visibility:private"])

tenon_proto_library(
    name = "scheduler_proto",
    src = "scheduler.proto",
    service_visibility = ["//visibility:public"],
    visibility = ["//visibility:public"],
    deps = ["//common:sampling_proto"],
)

cc_library(
    name = "client",
    srcs = ["client.cc"],
    hdrs = ["client.h"],
    visibility = [
        "//benchmarks:__subpackages__",
        "//cli:__pkg__",
        "//gateway:__subpackages__",
        "//tests:__pkg__",
    ],
    deps = [
        ":scheduler_proto",
        ":scheduler_proto_grpc",
        "//common:outbox",
        "//common:rpc",
        "@deps//:abseil",
        "@deps//:grpc",
    ],
)
