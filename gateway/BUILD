# The gateway: protocols become requests to the scheduler.

package(default_visibility = ["//visibility:private"])

cc_library(
    name = "gateway",
    srcs = ["gateway.cc"],
    hdrs = ["gateway.h"],
    visibility = [
        "//benchmarks:__subpackages__",
        "//cli:__pkg__",
    ],
    deps = [
        "//common:status",
        "//gateway/generation:dispatcher",
        "//gateway/generation:request_limits",
        "//gateway/generation:text_config",
        "//gateway/http:limits",
        "//gateway/http:server",
        "//gateway/monitoring:metrics",
        "//gateway/monitoring:monitor",
        "//gateway/openai:api",
        "//gateway/openai:errors",
        "//gateway/text:utf8",
        "//scheduler:client",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "generate_text",
    srcs = ["generate_text.cc"],
    hdrs = ["generate_text.h"],
    visibility = [
        "//benchmarks:__subpackages__",
        "//cli:__pkg__",
    ],
    deps = [
        "//common:status",
        "//gateway/generation",
        "//gateway/generation:dispatcher",
        "//gateway/generation:observer",
        "//gateway/generation:sampling_options",
        "//gateway/generation:sink",
        "//gateway/generation:task_queue",
        "//gateway/generation:text_config",
        "//scheduler:client",
        "@deps//:abseil",
    ],
)
