# Files become a Graph: the hub download, safetensors and the architectures.

package(default_visibility = ["//visibility:private"])

cc_library(
    name = "architectures",
    srcs = ["architectures.cc"],
    hdrs = ["architectures.h"],
    visibility = ["//benchmarks/planner:__pkg__"],
    deps = [
        ":config",
        ":gpt2",
        ":llama",
        ":weight_source",
        "//common:ir",
        "//common:status",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "checkpoint",
    hdrs = ["checkpoint.h"],
    visibility = [
        "//benchmarks:__subpackages__",
        "//cli:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = ["@deps//:abseil"],
)

cc_library(
    name = "config",
    srcs = ["config.cc"],
    hdrs = ["config.h"],
    visibility = ["//benchmarks/planner:__pkg__"],
    deps = [
        "//common:json",
        "//common:mapped_file",
        "//common:status",
        "@deps//:abseil",
        "@deps//:json",
    ],
)

cc_library(
    name = "gpt2",
    srcs = ["gpt2.cc"],
    hdrs = ["gpt2.h"],
    deps = [
        ":config",
        ":graph_builder",
        ":layers",
        ":weight_source",
        "//common:ir",
        "//common:status",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "graph_builder",
    srcs = ["graph_builder.cc"],
    hdrs = ["graph_builder.h"],
    deps = [
        ":weight_source",
        "//common:ir",
        "//common:shape",
        "//common:status",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "layers",
    srcs = ["layers.cc"],
    hdrs = ["layers.h"],
    deps = [
        ":config",
        ":graph_builder",
        "//common:ir",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "llama",
    srcs = ["llama.cc"],
    hdrs = ["llama.h"],
    deps = [
        ":config",
        ":graph_builder",
        ":layers",
        ":rope",
        ":weight_source",
        "//common:ir",
        "//common:status",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "load_graph",
    srcs = ["load_graph.cc"],
    hdrs = ["load_graph.h"],
    visibility = [
        "//benchmarks:__subpackages__",
        "//cli:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":architectures",
        ":config",
        ":stored_weights",
        ":weight_files",
        "//common:ir",
        "//common:status",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "relative_path",
    hdrs = ["relative_path.h"],
    deps = ["@deps//:abseil"],
)

cc_library(
    name = "rope",
    srcs = ["rope.cc"],
    hdrs = ["rope.h"],
    deps = [
        ":config",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "safetensors",
    srcs = ["safetensors.cc"],
    hdrs = ["safetensors.h"],
    deps = [
        ":relative_path",
        "//common:checked_product",
        "//common:json",
        "//common:status",
        "@deps//:abseil",
        "@deps//:json",
    ],
)

cc_library(
    name = "stored_weights",
    srcs = ["stored_weights.cc"],
    hdrs = ["stored_weights.h"],
    deps = [
        ":safetensors",
        ":weight_files",
        ":weight_source",
        "//common:ir",
        "//common:mapped_file",
        "//common:status",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "weight_files",
    srcs = ["weight_files.cc"],
    hdrs = ["weight_files.h"],
    deps = [
        ":safetensors",
        "//common:status",
        "@deps//:abseil",
    ],
)

cc_library(
    name = "weight_source",
    hdrs = ["weight_source.h"],
    visibility = ["//benchmarks/planner:__pkg__"],
    deps = [
        "//common:ir",
        "@deps//:abseil",
    ],
)
