# Plans an exported graph: rewrites, aliases, the layout and the budget.

package(default_visibility = ["//visibility:private"])

cc_library(
    name = "aliases",
    srcs = ["aliases.cc"],
    hdrs = ["aliases.h"],
    deps = [
        ":calls",
        ":operators",
        "//common:ir",
        "//planner:lifetimes",
    ],
)

cc_library(
    name = "batch_norm_folding",
    srcs = ["batch_norm_folding.cc"],
    hdrs = ["batch_norm_folding.h"],
    deps = [
        ":calls",
        ":operators",
        ":simplify",
        "//common:ir",
        "//common:shape",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "calls",
    srcs = ["calls.cc"],
    hdrs = ["calls.h"],
    deps = [
        "//common:ir",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "epilogue_fusion",
    srcs = ["epilogue_fusion.cc"],
    hdrs = ["epilogue_fusion.h"],
    deps = [
        ":calls",
        ":operators",
        "//common:ir",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "layout",
    srcs = ["layout.cc"],
    hdrs = ["layout.h"],
    visibility = [
        "//planner:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//common:checked_product",
        "//common:exported_proto",
        "//common:index",
        "//common:ir",
        "//common:status",
        "//planner:packing",
        "//planner:packing_checker",
        "//planner/packing:search",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "memory_plan",
    srcs = ["memory_plan.cc"],
    hdrs = ["memory_plan.h"],
    deps = [
        ":layout",
        ":operators",
        ":size_bounds",
        ":storage_map",
        "//common:byte_size",
        "//common:exported_proto",
        "//common:ir",
        "//common:status",
        "//planner:budget",
        "//planner:planner_proto",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "monomial",
    srcs = ["monomial.cc"],
    hdrs = ["monomial.h"],
    deps = [
        "//common:ir",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "operators",
    srcs = ["operators.cc"],
    hdrs = ["operators.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":calls",
        "//common:exported_proto",
        "//common:ir",
        "//common:status",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "plan_exported",
    srcs = ["plan_exported.cc"],
    hdrs = ["plan_exported.h"],
    visibility = [
        "//planner:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":aliases",
        ":batch_norm_folding",
        ":epilogue_fusion",
        ":memory_plan",
        ":operators",
        ":row_independence",
        ":simplify",
        ":validate",
        "//common:exported_proto",
        "//common:ir",
        "//common:status",
        "//planner:planner_proto",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "row_independence",
    srcs = ["row_independence.cc"],
    hdrs = ["row_independence.h"],
    deps = [
        ":calls",
        ":operators",
        ":row_tracker",
        "//common:ir",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "row_rules",
    srcs = ["row_rules.cc"],
    hdrs = ["row_rules.h"],
    deps = ["@deps//:abseil"],
)

cc_library(
    name = "row_tracker",
    srcs = ["row_tracker.cc"],
    hdrs = ["row_tracker.h"],
    deps = [
        ":calls",
        ":monomial",
        ":row_rules",
        "//common:ir",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "simplify",
    srcs = ["simplify.cc"],
    hdrs = ["simplify.h"],
    deps = [
        ":aliases",
        ":calls",
        ":operators",
        "//common:ir",
    ],
)

cc_library(
    name = "size_bounds",
    srcs = ["size_bounds.cc"],
    hdrs = ["size_bounds.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//common:checked_product",
        "//common:dtype",
        "//common:ir",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "storage_map",
    srcs = ["storage_map.cc"],
    hdrs = ["storage_map.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":aliases",
        ":calls",
        ":operators",
        ":size_bounds",
        "//common:checked_product",
        "//common:exported_proto",
        "//common:index",
        "//common:ir",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "test_request",
    testonly = True,
    srcs = ["test_request.cc"],
    hdrs = ["test_request.h"],
    copts = ["-O0"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":calls",
        "//common:byte_size",
        "//common:ir",
        "//common:shape",
        "//models:graph_text",
        "//planner:planner_proto",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "validate",
    srcs = ["validate.cc"],
    hdrs = ["validate.h"],
    deps = [
        "//common:checked_product",
        "//common:dtype",
        "//common:ir",
        "//common:status",
        "@deps//:abseil",
    ],
)

cc_test(
    name = "plan_exported_test",
    size = "small",
    srcs = ["plan_exported_test.cc"],
    deps = [
        ":plan_exported",
        ":size_bounds",
        ":test_request",
        "//common:byte_size",
        "//common:ir",
        "//common:status_testing",
        "//models:graph_text",
        "//planner:planner_proto",
        "@deps//:abseil",
        "@deps//:gtest_main",
    ],
)
