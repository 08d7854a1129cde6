# The CPU back end.

package(default_visibility = ["//visibility:private"])

cc_library(
    name = "thread_pool",
    srcs = ["thread_pool.cc"],
    hdrs = ["thread_pool.h"],
    visibility = [
        "//benchmarks/kernels:__pkg__",
        "//kernels/exported/cpu:__pkg__",
    ],
    deps = [
        "@deps//:abseil",
        "@deps//:highway",
    ],
)

cc_test(
    name = "thread_pool_test",
    size = "small",
    srcs = ["thread_pool_test.cc"],
    tags = ["tsan"],
    deps = [
        ":thread_pool",
        "@deps//:gtest_main",
    ],
)

cc_library(
    name = "fetch_tuner",
    srcs = ["fetch_tuner.cc"],
    hdrs = ["fetch_tuner.h"],
    visibility = ["//benchmarks/kernels:__pkg__"],
)

cc_test(
    name = "fetch_tuner_test",
    size = "small",
    srcs = ["fetch_tuner_test.cc"],
    deps = [
        ":fetch_tuner",
        "@deps//:gtest_main",
    ],
)

# Highway compiles these once for each instruction set, by including them again.
VECTOR_SOURCES = [
    "attention.cc",
    "kv_write.cc",
    "matmul.cc",
    "rowwise.cc",
    "sampling.cc",
]

cc_library(
    name = "logit_adjustment",
    srcs = ["logit_adjustment.cc"],
    hdrs = ["logit_adjustment.h"],
    deps = [
        "//common:step_buffers",
    ],
)

cc_library(
    name = "cpu_ops",
    srcs = VECTOR_SOURCES + ["panels.cc"],
    hdrs = [
        "cpu_ops.h",
        "kv_pages.h",
        "panels.h",
    ],
    # Leaves AVX-512, AVX2 and the SSE2 that every x86-64 has.
    local_defines = ["'HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2)'"],
    textual_hdrs = VECTOR_SOURCES + [
        "attention_span-inl.h",
        "bf16_pairs-inl.h",
        "matmul_tile-inl.h",
        "vector-inl.h",
    ],
    visibility = ["//kernels/exported/cpu:__pkg__"],
    deps = [
        ":fetch_tuner",
        ":logit_adjustment",
        ":thread_pool",
        "//common:activation",
        "//common:byte_size",
        "//common:dtype",
        "//common:float_convert",
        "//common:index",
        "//common:step_buffers",
        "//kernels:ops",
        "//kernels:random",
        "//kernels/host:host_backend",
        "@deps//:abseil",
        "@deps//:highway",
    ],
)

cc_library(
    name = "cpu_backend",
    srcs = ["cpu_backend.cc"],
    hdrs = ["cpu_backend.h"],
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":cpu_ops",
        ":fetch_tuner",
        ":thread_pool",
        "//common:status",
        "//kernels:backend",
        "//kernels/exported/cpu:cpu_device",
        "//kernels/host:host_backend",
        "//kernels/host:resources",
        "//kernels/reference:reference_ops",
        "@deps//:abseil",
    ],
)

cc_test(
    name = "invariance_test",
    size = "small",
    srcs = ["invariance_test.cc"],
    deps = [
        ":cpu_backend",
        "//kernels:op_rig",
        "@deps//:gtest_main",
    ],
)

cc_test(
    name = "bf16_products_test",
    size = "small",
    srcs = ["bf16_products_test.cc"],
    deps = [
        ":cpu_backend",
        "//common:float_convert",
        "//kernels:op_rig",
        "@deps//:gtest_main",
    ],
)
