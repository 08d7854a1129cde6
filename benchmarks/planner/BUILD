load("//tools:python.bzl", "python_binary")

package(default_visibility = ["//visibility:private"])

python_binary(
    name = "pack_benchmark",
    data = [
        "//cli:tenon",
        "//tests/support:server",
    ],
    main = "pack_benchmark.py",
)

cc_binary(
    name = "plan_benchmark",
    srcs = ["plan_benchmark.cc"],
    deps = [
        "//common:byte_size",
        "//common:ir",
        "//common:status",
        "//kernels:device_description",
        "//kernels/cuda:device_info",
        "//models:architectures",
        "//models:assumed_weights",
        "//models:config",
        "//planner:packing",
        "//planner:plan",
        "//planner:planner_proto",
        "//planner/packing:lower_bound",
        "//planner/packing:search",
        "@deps//:benchmark_main",
    ],
)
