# The BUILD file of @cuda. Without a toolkit its targets are incompatible, so
# Bazel skips whatever depends on them.

package(default_visibility = ["//visibility:public"])

HOME = "%{home}"

# No platform has this value. The one that @platforms offers for the purpose
# would make Bazel download a rule set.
constraint_setting(name = "toolkit")

constraint_value(
    name = "toolkit_installed",
    constraint_setting = ":toolkit",
)

# Only the headers. A program links :cudart, or the emulator in its place.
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
    target_compatible_with = [] if HOME else [":toolkit_installed"],
)

cc_library(
    name = "cudart",
    linkopts = [
        "-L" + HOME + "/lib64",
        "-lcudart_static",
        "-lrt",
    ],
    deps = [":runtime"],
)

cc_library(
    name = "cublaslt",
    linkopts = [
        "-L" + HOME + "/lib64",
        "-Wl,-rpath," + HOME + "/lib64",
        "-lcublasLt",
    ],
    deps = [":runtime"],
)

# Header-only, and empty if the toolkit was installed without it.
cc_library(
    name = "nvtx",
    hdrs = glob(
        ["include/nvtx3/**"],
        allow_empty = True,
    ),
    deps = [":runtime"],
)
