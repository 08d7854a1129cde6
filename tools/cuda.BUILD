# The BUILD file of @cuda. Without a toolkit its targets are incompatible, so
# Bazel skips whatever depends on them.

package(default_visibility = ["//visibility:public"])

HOME = "%{home}"

cc_library(
    name = "runtime",
    hdrs = glob(
        [
            "include/*.h",
            "include/*.hpp",
            "include/crt/*",
            "include/nv/**",
        ],
        allow_empty = True,
    ),
    includes = ["include"],
    linkopts = [
        "-L" + HOME + "/lib64",
        "-lcudart_static",
        "-lrt",
    ],
    target_compatible_with = [] if HOME else ["@platforms//:incompatible"],
)

cc_library(
    name = "cublaslt",
    linkopts = [
        "-Wl,-rpath," + HOME + "/lib64",
        "-lcublasLt",
    ],
    deps = [":runtime"],
)
