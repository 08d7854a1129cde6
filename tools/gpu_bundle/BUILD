# A relocatable archive for checking the CUDA back end on another machine.

load("//tools:python.bzl", "pytest_test")
load(":bundle.bzl", "bundle_test")

package(default_visibility = ["//visibility:private"])

# Without these, Python would prefer any installed package of the same name.
[genrule(
    name = package + "_marker",
    outs = [package + "/__init__.py"],
    cmd = "touch $@",
) for package in ("benchmarks", "tests", "tools")]

CONTENTS = {
    "check.py": "check.py",
    "gtest_cases.py": "tools/gpu_bundle/gtest_cases.py",
    "measure.py": "measure.py",
    "run_check.py": "run_check.py",
    "stages.py": "tools/gpu_bundle/stages.py",
    ":tools_marker": "tools/__init__.py",
    "//tests/support:exported_driver": "bin/exported_driver",
    "//tests/support:operator_checks": "tests/support/",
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
}

bundle_test(
    name = "gpu_bundle",
    size = "small",
    archive = "tenon-gpu.tar.gz",
    contents = CONTENTS,
    folder = "tenon-gpu",
    max_bytes = 55000000,
    # The sanitizer configurations leave these out, and would not fit the limit.
    tags = ["python"],
)

# The same with the `sweep` stage, whose tiles take minutes to compile.
bundle_test(
    name = "with_sweep",
    size = "small",
    archive = "tenon-gpu-sweep.tar.gz",
    contents = CONTENTS | {"//kernels/cuda/tuning:sweep": "bin/sweep"},
    folder = "tenon-gpu",
    max_bytes = 64000000,
    tags = ["manual"],
)

pytest_test(
    name = "unpacked_test",
    size = "medium",
    data = [":gpu_bundle"],
)

pytest_test(
    name = "stages_test",
    size = "small",
    data = [
        "gtest_cases.py",
        "stages.py",
        "//tests/support:server",
    ],
)
