# The planner service: a Graph and a device description become a Program.

load("//tools:proto.bzl", "tenon_proto_library")

package(default_visibility = ["//visibility:private"])

tenon_proto_library(
    name = "planner_proto",
    src = "planner.proto",
    service_visibility = ["//visibility:public"],
    visibility = ["//visibility:public"],
    deps = [
        "//common:exported_proto",
        "//common:graph_proto",
        "//common:program_proto",
    ],
)

cc_library(
    name = "budget",
    srcs = ["budget.cc"],
    hdrs = ["budget.h"],
    visibility = ["//planner:__subpackages__"],
    deps = [
        ":planner_proto",
        "//common:byte_size",
        "//common:checked_product",
        "//common:dtype",
        "//common:index",
        "//common:ir",
        "//common:status",
        "//common:step_buffers",
        "@deps//:abseil",
    ],
)

cc_test(
    name = "budget_test",
    size = "small",
    srcs = ["budget_test.cc"],
    deps = [
        ":plan",
        ":planner_proto",
        ":test_graph",
        "//common:index",
        "//common:ir",
        "//common:status_testing",
        "//common:step_buffers",
        "@deps//:gtest_main",
    ],
)

cc_library(
    name = "client",
    srcs = ["client.cc"],
    hdrs = ["client.h"],
    visibility = [
        "//cli:__pkg__",
        "//scheduler:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":planner_proto",
        ":planner_proto_grpc",
        "//common:exported_proto",
        "//common:ir",
        "//common:rpc",
        "//common:status",
        "@deps//:abseil",
        "@deps//:grpc",
    ],
)

cc_library(
    name = "draft",
    hdrs = ["draft.h"],
    deps = ["//common:ir"],
)

cc_library(
    name = "fingerprint",
    testonly = True,
    srcs = ["fingerprint.cc"],
    hdrs = ["fingerprint.h"],
    copts = ["-O0"],
    deps = [
        "//common:dtype",
        "//common:ir",
        "//common:shape",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "graph_view",
    srcs = ["graph_view.cc"],
    hdrs = ["graph_view.h"],
    deps = [
        "//common:dtype",
        "//common:ir",
        "//common:status",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "lifetimes",
    srcs = ["lifetimes.cc"],
    hdrs = ["lifetimes.h"],
    visibility = ["//planner:__subpackages__"],
    deps = ["@deps//:abseil"],
)

cc_test(
    name = "lifetimes_test",
    size = "small",
    srcs = ["lifetimes_test.cc"],
    deps = [
        ":lifetimes",
        "@deps//:gtest_main",
    ],
)

cc_library(
    name = "lowering",
    srcs = ["lowering.cc"],
    hdrs = ["lowering.h"],
    deps = [
        ":draft",
        ":graph_view",
        ":matmul_fusion",
        ":matmul_plan_builder",
        ":tensor_table",
        "//common:dtype",
        "//common:ir",
        "//common:status",
        "@deps//:abseil",
    ],
)

cc_test(
    name = "lowering_test",
    size = "small",
    srcs = ["lowering_test.cc"],
    deps = [
        ":fingerprint",
        ":plan",
        ":planner_proto",
        ":test_graph",
        "//common:ir",
        "//common:status_testing",
        "@deps//:gtest_main",
    ],
)

cc_library(
    name = "matmul_cases",
    testonly = True,
    srcs = ["matmul_cases.cc"],
    hdrs = ["matmul_cases.h"],
    copts = ["-O0"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":matmul_graph",
        "//common:dtype",
    ],
)

cc_library(
    name = "matmul_fusion",
    srcs = ["matmul_fusion.cc"],
    hdrs = ["matmul_fusion.h"],
    deps = [
        ":graph_view",
        ":matmul_graph",
        ":matmul_plan_builder",
        "//common:dtype",
        "//common:ir",
        "//common:status",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "matmul_graph",
    hdrs = ["matmul_graph.h"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//common:dtype"],
)

cc_library(
    name = "matmul_plan_builder",
    srcs = ["matmul_plan_builder.cc"],
    hdrs = ["matmul_plan_builder.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":matmul_graph",
        "//common:checked_product",
        "//common:dtype",
        "//common:ir",
        "//common:status",
        "@deps//:abseil",
    ],
)

cc_test(
    name = "matmul_plan_builder_test",
    size = "small",
    srcs = ["matmul_plan_builder_test.cc"],
    deps = [
        ":matmul_cases",
        ":matmul_graph",
        ":matmul_plan_builder",
        "//common:dtype",
        "//common:ir",
        "//common:status_testing",
        "@deps//:gtest_main",
    ],
)

cc_library(
    name = "packing",
    srcs = ["packing.cc"],
    hdrs = ["packing.h"],
    visibility = [
        "//benchmarks/planner:__pkg__",
        "//cli:__pkg__",
        "//planner:__subpackages__",
    ],
    deps = [
        ":lifetimes",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "packing_checker",
    srcs = ["packing_checker.cc"],
    hdrs = ["packing_checker.h"],
    visibility = [
        "//benchmarks/planner:__pkg__",
        "//cli:__pkg__",
        "//planner:__subpackages__",
    ],
    deps = [
        ":packing",
        "@deps//:abseil",
    ],
)

cc_test(
    name = "packing_test",
    size = "small",
    srcs = ["packing_test.cc"],
    deps = [
        ":packing",
        ":packing_checker",
        "@deps//:abseil",
        "@deps//:gtest_main",
    ],
)

cc_library(
    name = "placement",
    srcs = ["placement.cc"],
    hdrs = ["placement.h"],
    deps = [
        ":draft",
        ":lifetimes",
        ":packing",
        ":packing_checker",
        "//common:checked_product",
        "//common:dtype",
        "//common:exported_proto",
        "//common:index",
        "//common:ir",
        "//common:shape",
        "//common:status",
        "//planner/packing:search",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "plan",
    srcs = ["plan.cc"],
    hdrs = ["plan.h"],
    visibility = [
        "//benchmarks:__subpackages__",
        "//cli:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":budget",
        ":draft",
        ":graph_view",
        ":lowering",
        ":matmul_plan_builder",
        ":placement",
        ":planner_proto",
        ":validate_graph",
        "//common:checked_product",
        "//common:ir",
        "//common:shape",
        "//common:status",
        "//planner/exported:plan_exported",
        "@deps//:abseil",
    ],
)

cc_test(
    name = "plan_test",
    size = "small",
    srcs = ["plan_test.cc"],
    deps = [
        ":client",
        ":plan",
        ":planner_proto",
        ":service",
        ":test_graph",
        "//common:ir",
        "//common:rpc",
        "//common:status_testing",
        "@deps//:gtest_main",
    ],
)

cc_library(
    name = "service",
    srcs = ["service.cc"],
    hdrs = ["service.h"],
    visibility = [
        "//cli:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":plan",
        ":planner_proto_grpc",
        "//common:rpc",
        "//planner/exported:layout",
        "@deps//:abseil",
        "@deps//:grpc",
    ],
)

cc_library(
    name = "tensor_table",
    srcs = ["tensor_table.cc"],
    hdrs = ["tensor_table.h"],
    deps = [
        ":draft",
        ":graph_view",
        "//common:dtype",
        "//common:ir",
        "//common:shape",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "test_graph",
    testonly = True,
    srcs = ["test_graph.cc"],
    hdrs = ["test_graph.h"],
    copts = ["-O0"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":planner_proto",
        "//common:ir",
        "//common:shape",
    ],
)

cc_library(
    name = "validate_graph",
    srcs = ["validate_graph.cc"],
    hdrs = ["validate_graph.h"],
    deps = [
        ":value_roles",
        "//common:checked_product",
        "//common:ir",
        "//common:shape",
        "//common:status",
        "@deps//:abseil",
    ],
)

cc_binary(
    name = "server",
    visibility = ["//visibility:public"],
    deps = ["//cli:planner_main"],
)

cc_library(
    name = "value_roles",
    srcs = ["value_roles.cc"],
    hdrs = ["value_roles.h"],
    deps = [
        "//common:dtype",
        "//common:ir",
        "//common:shape",
        "//common:status",
        "@deps//:abseil",
    ],
)
