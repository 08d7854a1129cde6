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

load("//tools:repositories.bzl", "build_environment", "cuda_toolkit", "flashinfer_headers", "libfuzzer_library", "program_environment", "xgrammar_library")

build_environment(name = "deps")

cuda_toolkit(name = "cuda")

flashinfer_headers(name = "flashinfer")

xgrammar_library(name = "xgrammar")

libfuzzer_library(name = "libfuzzer")

program_environment(name = "python")

program_environment(
    name = "benchmarks_python",
    spec = "//tools:env/benchmarks.txt",
)

program_environment(
    name = "harmony_python",
    spec = "//tools:env/harmony.txt",
)

program_environment(
    name = "clients_python",
    spec = "//tools:env/clients.txt",
)

program_environment(
    name = "peers_python",
    spec = "//tools:env/peers.txt",
)

program_environment(
    name = "quantizers_python",
    spec = "//tools:env/quantizers.txt",
)

program_environment(
    name = "deploy",
    programs = [
        "etcd",
        "helm",
        "kube-apiserver",
        "nginx",
        "prometheus",
    ],
    spec = "//tools:env/deploy.txt",
)

register_toolchains("@deps//:toolchain")
