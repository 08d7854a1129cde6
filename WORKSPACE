workspace(name = "tenon")

# Bazel's built-in files load these three rule sets, and would download them.
# The declarations must come before any load().
local_repository(
    name = "rules_cc",
    path = "tools/offline_rules",
)

local_repository(
    name = "rules_python",
    path = "tools/offline_rules",
)

local_repository(
    name = "bazel_skylib",
    path = "tools/offline_rules",
)

load("//tools:repositories.bzl", "build_environment", "cuda_toolkit", "python_environment", "xgrammar_library")

build_environment(name = "deps")

cuda_toolkit(name = "cuda")

xgrammar_library(name = "xgrammar")

python_environment(name = "python")

python_environment(
    name = "benchmarks_python",
    spec = "//tools:env/benchmarks.txt",
)

python_environment(
    name = "peers_python",
    spec = "//tools:env/peers.txt",
)

register_toolchains("@deps//:toolchain")
