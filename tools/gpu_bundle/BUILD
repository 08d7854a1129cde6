# A relocatable archive for checking the CUDA back end on another machine.

load("//tools:python.bzl", "pytest_test")
load(":bundle.bzl", "bundle_test")

package(default_visibility = ["//visibility:private"])

bundle_test(
    name = "gpu_bundle",
    size = "small",
    archive = "tenon-gpu.tar.gz",
    contents = {
        "check.py": "check.py",
        "//benchmarks/kernels:kernels_benchmark": "bin/kernels_benchmark",
        "//cli:tenon": "bin/tenon",
        "//kernels:conformance_test": "bin/conformance_test",
        "//kernels/cuda:libtenon_cuda.so": "lib/libtenon_cuda.so",
        "//tests/support:checkpoints": "tests/support/checkpoints.py",
        "//tests/support:server": "tests/support/server.py",
    },
    max_bytes = 60000000,
    # The sanitizer configurations leave these out, and would not fit the limit.
    tags = ["python"],
)

pytest_test(
    name = "unpacked_test",
    size = "medium",
    data = [":gpu_bundle"],
)
