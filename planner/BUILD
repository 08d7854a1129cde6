# The planner service: a Graph and a device description become a Program.

load("//tools:proto.bzl", "tenon_proto_library")

package(default_visibility = ["//visibility:private"])

tenon_proto_library(
    name = "planner_proto",
    src = "planner.proto",
    service_visibility = ["//visibility:public"],
    visibility = ["//visibility:public"],
    deps = [
        "//common:graph_proto",
        "//common:program_proto",
    ],
)
