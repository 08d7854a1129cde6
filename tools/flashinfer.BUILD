# The BUILD file of @flashinfer, which is empty where there is no CUDA toolkit.

package(default_visibility = ["//visibility:public"])

CCCL = [
    "cccl/cub",
    "cccl/libcudacxx/include",
    "cccl/thrust",
]

cc_library(
    name = "cutlass",
    hdrs = glob(
        [
            "cccl/**",
            "cutlass/**",
        ],
        allow_empty = True,
    ),
    includes = CCCL + [
        "cutlass/include",
        "cutlass/tools/util/include",
    ],
    deps = ["@cuda//:runtime"],
)

cc_library(
    name = "flashinfer",
    hdrs = glob(
        ["include/**"],
        allow_empty = True,
    ),
    includes = ["include"],
    deps = [":cutlass"],
)

filegroup(
    name = "licenses",
    srcs = glob(
        [
            "LICENSE*",
            "NOTICE*",
        ],
        allow_empty = True,
    ),
)
