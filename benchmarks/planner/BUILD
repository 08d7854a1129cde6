package(default_visibility = ["//visibility:private"])

cc_binary(
    name = "plan_benchmark",
    srcs = ["plan_benchmark.cc"],
    deps = [
        "//common:byte_size",
        "//common:ir",
        "//common:status",
        "//models:architectures",
        "//models:assumed_weights",
        "//models:config",
        "//planner:packing",
        "//planner:plan",
        "//planner:planner_proto",
        "@deps//:benchmark_main",
    ],
)
