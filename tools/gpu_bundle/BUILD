# A relocatable archive for checking the CUDA back end on another machine.

load("//tools:python.bzl", "pytest_test")
load(":bundle.bzl", "bundle_test")

package(default_visibility = ["//visibility:private"])

# Without these, Python would prefer any installed package of the same name.
[genrule(
    name = package + "_marker",
    outs = [package + "/__init__.py"],
    cmd = "touch $@",
) for package in ("benchmarks", "tests")]

bundle_test(
    name = "gpu_bundle",
    size = "small",
    archive = "tenon-gpu.tar.gz",
    contents = {
        "check.py": "check.py",
        "measure.py": "measure.py",
        ":benchmarks_marker": "benchmarks/__init__.py",
        ":tests_marker": "tests/__init__.py",
        "//benchmarks/kernels:kernels_benchmark": "bin/kernels_benchmark",
        "//benchmarks/kernels:step_breakdown": "bin/step_breakdown",
        "//benchmarks/peers:gpu_modules": "benchmarks/peers/",
        "//cli:tenon": "bin/tenon",
        "//kernels:conformance_test": "bin/conformance_test",
        "//kernels:determinism_test": "bin/determinism_test",
        "//kernels/cuda:libtenon_cuda.so": "lib/tenon/libtenon_cuda.so",
        "//tests/support:answers": "tests/support/",
        "//tests/support:checkpoints": "tests/support/checkpoints.py",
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
