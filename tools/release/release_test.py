"""Unpacks the release outside the checkout, and uses it as a user who has nothing else."""

import os
import re
import shlex
import subprocess
import tarfile
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForCausalLM

from tests.support import answers, checkpoints
from tests.support.server import ROOT, Process, Server

(ARCHIVE,) = ROOT.glob("tenon-*.tar.gz")
VERSION = ARCHIVE.name.split("-")[1]
PROGRAMS = ["tenon", "tenon-gateway", "tenon-kernels", "tenon-planner", "tenon-scheduler"]
GLIBC = re.compile(r"(ld|lib(c|dl|m|nss_\w+|pthread|resolv|rt|util))[.-]")

_AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
# Precedes a command: not root, and with no variable at all.
BARE = [*(_AS_NOBODY if os.geteuid() == 0 else []), "env", "--ignore-environment", "--chdir=/"]


@pytest.fixture(scope="module")
def outside():
    """Bazel's temporary folders are in the build environment, and closed to other users."""
    with tempfile.TemporaryDirectory(prefix="tenon release ", dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder).resolve()


@pytest.fixture(scope="module")
def release(outside):
    subprocess.check_call(["tar", "xpzf", ARCHIVE, "-C", outside])
    return outside / ARCHIVE.name.removesuffix(".tar.gz")


@pytest.fixture(scope="module")
def model(outside):
    folder = checkpoints.write_llama("tiny", outside / "model")
    subprocess.check_call(["chmod", "-R", "a+rX", folder])
    return folder


def output_of(*command):
    return subprocess.check_output([*BARE, *command], text=True)


def check_serving(model, processes, release):
    """The last process is the one that serves HTTP."""
    server = Server(processes[-1].wait_for(r"^Serving .* at (http://\S+)"), str(model), {})
    answer = answers.ask(server, [1, 2, 3], max_tokens=8)
    reference = AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)
    assert answers.logprob_error(reference, answer) < answers.MAX_LOGPROB_ERROR

    for process in processes:
        proc = Path(f"/proc/{process.popen.pid}")
        assert not re.search(r"^Uid:\s+0\s", (proc / "status").read_text(), re.MULTILINE)
        maps = output_of("cat", proc / "maps")
        loaded = set(map(Path, re.findall(r" (/.*\.so[.\d]*)$", maps, re.MULTILINE)))
        ours = {path for path in loaded if path.is_relative_to(release)}
        assert release / "lib/tenon/libstdc++.so.6" in ours
        assert not [path for path in loaded - ours if not GLIBC.match(path.name)]


def test_serves_in_one_process(release, model):
    command = [*BARE, release / "bin/tenon", "serve", model, "--port=0", "--device=cpu"]
    with Process(*command) as process:
        check_serving(model, [process], release)


def test_serves_as_four_services(release, model):
    with ExitStack() as stack:
        processes = []

        def start(service, *arguments):
            command = [*BARE, release / f"bin/tenon-{service}", *arguments]
            processes.append(stack.enter_context(Process(*command)))

        def listen(service, *arguments):
            start(service, "--listen=127.0.0.1:0", *arguments)
            return f"--{service}=" + processes[-1].wait_for(r"^Listening on (\S+)")

        kernels = listen("kernels", "--device=cpu", f"--model-root={model}")
        scheduler = listen("scheduler", model, listen("planner"), kernels)
        start("gateway", model, scheduler, "--port=0")
        check_serving(model, processes, release)


def test_is_under_60_mb():
    assert ARCHIVE.stat().st_size < 60e6


def test_holds_no_nvidia_library(release):
    assert not [p for p in release.glob("lib/tenon/*") if re.match(r"lib(cublas|cuda|nv)", p.name)]


def test_needs_no_glibc_after_2_28(release):
    files = [*release.glob("bin/*"), *release.glob("lib/tenon/*")]
    minors = {int(n) for file in files for n in re.findall(rb"\0GLIBC_2\.(\d+)", file.read_bytes())}
    assert max(minors) <= 28


def test_no_library_looks_for_files_in_the_build_environment(release):
    libraries = set(release.glob("lib/tenon/*")) - {release / "lib/tenon/libtenon_cuda.so"}
    assert not [p.name for p in libraries if re.search(rb"/env/build-\w{12}", p.read_bytes())]
    assert b"/etc/tenon/ssl\0" in (release / "lib/tenon/libcrypto.so.3").read_bytes()


def test_only_the_library_for_cookies_needs_icu(release):
    """The release leaves out ICU's tables."""
    files = [*release.glob("bin/*"), *release.glob("lib/tenon/*")]
    users = {file.name.split(".")[0] for file in files if b"\0libicu" in file.read_bytes()}
    assert users == {"libicudata", "libicuuc", "libpsl"}


def test_holds_no_time_owner_or_order_of_the_build():
    with tarfile.open(ARCHIVE) as archive:
        members = archive.getmembers()
    assert {(m.mtime, m.uid, m.gid, m.uname) for m in members} == {(946684800, 0, 0, "")}
    assert {m.mode for m in members} == {0o644, 0o755}
    paths = [Path(m.name).parts for m in members]
    assert paths == sorted(paths)


def test_has_the_licence_of_each_package(release):
    folder = release / "share/doc/tenon/licenses"
    packages = {line.split()[0] for line in (folder / "INDEX").read_text().splitlines()[1:]}
    assert packages >= {"cli11", "icu", "libgrpc", "libstdcxx", "onednn", "openssl"}
    for package in packages:
        assert any(p.is_file() and p.stat().st_size > 200 for p in (folder / package).rglob("*"))
    assert "GNU GENERAL PUBLIC LICENSE" in (folder / "libstdcxx/COPYING3").read_text()
    assert (folder / "xgrammar/LICENSE").exists()
    assert (folder / "xgrammar/3rdparty/dlpack/LICENSE").exists()
    if (release / "lib/tenon/libtenon_cuda.so").exists():
        assert "Apache License" in (folder / "flashinfer/LICENSE").read_text()
        assert "Redistributions in binary" in (folder / "flashinfer/LICENSE.CUTLASS").read_text()
        assert "BSD 3-Clause" in (folder / "flashinfer/LICENSE.FlashAttention").read_text()


@pytest.mark.parametrize("program", PROGRAMS)
def test_says_its_version(release, program):
    assert output_of(release / "bin" / program, "--version") == f"{program} {VERSION}\n"


def test_each_command_has_examples_with_flags_that_it_takes(release):
    def help_of(program, *command):
        text = output_of(release / "bin" / program, *command, "--help")
        flags, examples = text.split("EXAMPLES:\n")
        return flags, [shlex.split(line) for line in examples.strip().splitlines()]

    listing, overview = help_of("tenon")
    subcommands = re.findall(r"^  (\w+) ", listing.split("SUBCOMMANDS:")[1], re.MULTILINE)
    assert [example[1] for example in overview] == subcommands
    for command in [*(["tenon", name] for name in subcommands), *([p] for p in PROGRAMS[1:])]:
        flags, examples = help_of(*command)
        for example in examples:
            assert example[: len(command)] == command
            assert {w for w in example if w.startswith("--")} <= set(re.findall(r"--[\w-]+", flags))


def install(*arguments, typed_in):
    environment = {**os.environ, "BUILD_WORKING_DIRECTORY": str(typed_in)}
    command = [ROOT / "install", ARCHIVE, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_install_replaces_an_earlier_release_and_nothing_else(outside, model):
    prefix = outside / "prefix"
    stale, foreign = prefix / "lib/tenon/libold.so.1", prefix / "lib/libother.so.1"
    stale.parent.mkdir(parents=True)
    stale.touch()
    foreign.touch()
    (prefix / "lib").chmod(0o775)
    (prefix / "bin").symlink_to("bin.real")
    (prefix / "bin.real").mkdir()

    result = install("prefix", typed_in=outside)

    assert result.returncode == 0, result.stderr
    assert not stale.exists()
    assert sorted(path.name for path in prefix.glob("lib/*")) == ["libother.so.1", "tenon"]
    assert (prefix / "lib").stat().st_mode & 0o777 == 0o775
    assert sorted(path.name for path in prefix.glob("bin.real/*")) == PROGRAMS
    with Process(*BARE, prefix / "bin/tenon", "serve", model, "--port=0", "--device=cpu") as tenon:
        check_serving(model, [tenon], prefix)


@pytest.mark.parametrize("arguments", [[], [""], ["--prefix=x"], ["a", "b"]])
def test_install_needs_one_prefix(tmp_path, arguments):
    result = install(*arguments, typed_in=tmp_path)
    assert (result.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "PREFIX" in result.stderr
