"""Unpacks the bundle somewhere else, and uses it there without a GPU."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ARCHIVE = Path(__file__).absolute().parent / "tenon-gpu.tar.gz"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    subprocess.check_call(["tar", "xzf", ARCHIVE, "-C", folder])
    return folder / "tenon-gpu"


def run_checks(bundle, *arguments, script="check.py"):
    environment = {"PATH": os.defpath, "HOME": str(bundle.parent), "CUDA_VISIBLE_DEVICES": ""}
    environment["TENON_TEST_WITHOUT_CUDA"] = "1"
    command = [sys.executable, bundle / script, *arguments]
    return subprocess.run(
        command, env=environment, cwd=bundle.parent, capture_output=True, text=True
    )


def test_holds_no_nvidia_library(bundle):
    assert not [
        path for path in bundle.glob("lib/tenon/*") if re.match(r"lib(cublas|cuda|nv)", path.name)
    ]


def test_takes_only_the_c_library_and_cublaslt_from_the_host(bundle):
    binaries = [*bundle.glob("bin/*"), bundle / "lib/tenon/libtenon_cuda.so"]
    listing = subprocess.check_output(["ldd", *binaries], text=True)
    places = re.findall(r"^\s+(\S+) => (\S+)", listing, re.MULTILINE)
    foreign = {name.split(".")[0] for name, path in places if not path.startswith(str(bundle))}
    glibc = {"libc", "libdl", "libm", "libpthread", "libresolv", "librt", "libutil"}
    assert foreign - glibc == {"libcublasLt"}


def test_the_checks_of_a_server_pass_on_the_cpu(bundle):
    checks = ["parity", "exported", "deterministic", "memory", "measure-launch"]
    result = run_checks(bundle, *checks, "--device=cpu", "--shape=tiny", "--patience=10")
    assert result.returncode == 0, result.stdout + result.stderr
    assert all(f"PASS {check}" in result.stdout for check in checks)
    assert "| Launch, tiny |" in (bundle.parent / "bench-results/measure-launch.log").read_text()


def test_the_benchmark_finds_its_programs(bundle):
    flags = ["--device=cpu", "--rounds=1", "--rows", "breakdown", "prefill-attention"]
    result = run_checks(bundle, *flags, script="measure.py")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Step1x40x1 Whole" in result.stdout
    assert "| PrefillAttention, 1x512 | at least" in result.stdout


def test_skipped_conformance_is_a_failure(bundle):
    result = run_checks(bundle, "conformance", "--patience=10")
    assert result.returncode == 1
    assert re.search(r"FAIL conformance: ([1-9]\d*) cases, 0 failed, \1 skipped", result.stdout)


def test_says_which_bundle_has_the_sweep(bundle):
    result = run_checks(bundle, "sweep")
    assert result.returncode == 2
    assert "build //tools/gpu_bundle:with_sweep" in result.stderr
