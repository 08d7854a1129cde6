# A relocatable archive for checking the CUDA back end on another machine.

load("//tools:python.bzl", "pytest_test")
load(":bundle.bzl", "bundle_test")

package(default_visibility = ["//visibility:private"])

# Without it, Python would prefer any installed package that is also named "tests".
genrule(
    name = "package_marker",
    outs = ["empty"],
    cmd = "touch $@",
)

bundle_test(
    name = "gpu_bundle",
    size = "small",
    archive = "tenon-gpu.tar.gz",
    contents = {
        "check.py": "check.py",
        ":package_marker": "tests/__init__.py",
        "//benchmarks/kernels:kernels_benchmark": "bin/kernels_benchmark",
        "//cli:tenon": "bin/tenon",
        "//kernels:conformance_test": "bin/conformance_test",
        "//kernels/cuda:libtenon_cuda.so": "lib/tenon/libtenon_cuda.so",
        "//tests/support:checkpoints": "tests/support/checkpoints.py",
        "//tests/support:server": "tests/support/server.py",
    },
    folder = "tenon-gpu",
    max_bytes = 60000000,
    # The sanitizer configurations leave these out, and would not fit the limit.
    tags = ["python"],
)

pytest_test(
    name = "unpacked_test",
    size = "medium",
    data = [":gpu_bundle"],
)
