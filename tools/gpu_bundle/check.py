#!/usr/bin/env python3
"""Checks Tenon on a GPU. It runs from the unpacked bundle, and exits with 1 if a check fails."""

import argparse
import json
import math
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from benchmarks.peers import gpu, gpu_promises, gpu_rows
from benchmarks.peers.gpu_host import CUDA_HOME, Host, expose_cublaslt, release_memory
from benchmarks.peers.report import TENON
from tests.support import checkpoints

BIN = Path(__file__).absolute().parent / "bin"
SANITIZER = shutil.which("compute-sanitizer") or shutil.which(CUDA_HOME / "bin/compute-sanitizer")


@dataclass
class Settings:
    host: Host
    shape: str | None


@dataclass
class Result:
    passed: bool
    summary: str


def load_peer(folder: Path, dtype: torch.dtype, device: str) -> Any:
    return AutoModelForCausalLM.from_pretrained(folder, dtype=dtype).to(device).eval()


def random_prompt(shape: str, length: int, seed: int) -> list[int]:
    return random.Random(seed).choices(range(checkpoints.SHAPES[shape]["vocab_size"]), k=length)


def run_cases(settings: Settings, test: str, pattern: str, wrapper: Sequence[str] = ()) -> Result:
    """Runs the cases of a GoogleTest program that match `pattern`. A skipped one fails."""
    report = settings.host.work_dir / f"{test}.json"
    report.unlink(missing_ok=True)
    flags = [f"--gtest_filter={pattern}", f"--gtest_output=json:{report}"]
    code = subprocess.call([*wrapper, BIN / test, *flags, "--gtest_brief=1"])
    if not report.exists():
        return Result(False, f"stopped with exit code {code}")
    suites = json.loads(report.read_text())["testsuites"]
    cases = [case for suite in suites for case in suite["testsuite"]]
    failed = sum("failures" in case for case in cases)
    skipped = sum(case["result"] != "COMPLETED" for case in cases)
    return Result(
        code == 0 and len(cases) > 0 and skipped == 0,
        f"{len(cases)} cases, {failed} failed, {skipped} skipped, exit code {code}",
    )


def join(results: dict[str, Result]) -> Result:
    return Result(
        all(result.passed for result in results.values()),
        "; ".join(f"{name}: {result.summary}" for name, result in results.items()),
    )


def check_conformance(settings: Settings) -> Result:
    return run_cases(settings, "conformance_test", f"All/*/{settings.host.device}_*")


def check_large(settings: Settings) -> Result:
    os.environ["TENON_LARGE_CASES"] = "1"
    return run_cases(settings, "conformance_test", f"Large/*/{settings.host.device}_*")


def check_sanitizer(settings: Settings) -> Result:
    if SANITIZER is None:
        return Result(False, "compute-sanitizer is not installed")
    # We check every call's result ourselves, and libraries make calls that are meant to fail.
    command = [SANITIZER, "--error-exitcode=3", "--report-api-errors=no"]
    patterns = {"memcheck": "All/*/cuda_*:Large/*/cuda_bf16_*", "racecheck": "All/*/cuda_*"}
    return join(
        {
            tool: run_cases(settings, "conformance_test", pattern, [*command, f"--tool={tool}"])
            for tool, pattern in patterns.items()
        }
    )


def peer_logprobs(model: Any, prompts: list[list[int]], answers: list[list[int]]) -> list[float]:
    """The log-probability that `model` gives each token of the answers."""
    logprobs: list[float] = []
    for prompt, answer in zip(prompts, answers, strict=True):
        tokens = torch.tensor([prompt + answer[:-1]], device=model.device)
        with torch.inference_mode():
            rows = model(tokens, logits_to_keep=len(answer)).logits[0].float().log_softmax(-1)
        logprobs += rows.cpu()[torch.arange(len(answer)), torch.tensor(answer)].tolist()
    return logprobs


def check_parity(settings: Settings) -> Result:
    shape = settings.shape or "1B"
    folder = settings.host.checkpoint(shape)
    room = checkpoints.SHAPES[shape]["max_position_embeddings"] - 64
    lengths = [min(length, room) for length in (1, 5, 16, 17, 63, 120, 257, 450, 2100)]
    prompts = [random_prompt(shape, length, seed) for seed, length in enumerate(lengths)]

    with settings.host.serve(shape) as tenon:
        # The answers end one by one, so decode steps come in several sizes.
        def answer(index: int) -> Any:
            return tenon.complete(
                prompt=prompts[index],
                max_tokens=16 + 6 * index,
                temperature=0,
                ignore_eos=True,
                logprobs=1,
                return_token_ids=True,
            )["choices"][0]

        with ThreadPoolExecutor(len(prompts)) as pool:
            choices = list(pool.map(answer, range(len(prompts))))

    answers = [choice["token_ids"] for choice in choices]
    ours = [logprob for choice in choices for logprob in choice["logprobs"]["token_logprobs"]]
    exact, rounded = (
        peer_logprobs(load_peer(folder, dtype, settings.host.device), prompts, answers)
        for dtype in (torch.float32, torch.bfloat16)
    )
    our_error, peer_error = (math.dist(x, exact) / math.sqrt(len(exact)) for x in (ours, rounded))
    return Result(
        our_error <= 2 * peer_error,
        f"{shape}, root-mean-square error of {len(exact)} log-probabilities from fp32 "
        f"transformers: Tenon {our_error:.2e}, bf16 transformers {peer_error:.2e}",
    )


def check_kernels(settings: Settings) -> Result:
    report = settings.host.work_dir / "kernels.json"
    report.unlink(missing_ok=True)
    subprocess.check_call(
        [BIN / "kernels_benchmark", f"--benchmark_out={report}", settings.host.device]
    )
    runs = json.loads(report.read_text())["benchmarks"]
    missed = sum("error_occurred" in run or "skipped" in run for run in runs)
    return Result(len(runs) > 0 and missed == 0, f"{len(runs)} benchmarks, {missed} did not run")


def sizes_for(shape: str) -> tuple[int, int, int]:
    """How many requests go with another, their vocabulary, and their longest prompt."""
    config = checkpoints.SHAPES[shape]
    others, longest = (15, 100) if shape == "tiny" else (255, 1500)
    return others, config["vocab_size"], longest


def check_deterministic(settings: Settings) -> Result:
    kernels = run_cases(settings, "determinism_test", f"*/{settings.host.device}_*")
    shape = settings.shape or "1B"
    with settings.host.serve(shape, "--deterministic") as tenon:
        changed, compared = gpu_promises.changed_answers(tenon, *sizes_for(shape))
    served = Result(changed == 0, f"{changed} of {compared} answers changed")
    return join({"kernels": kernels, shape: served})


def refusal(settings: Settings, shape: str, remedy: str, *flags: str) -> Result:
    """Passes if Tenon does not start, and its last words name the remedy."""
    try:
        with settings.host.serve(shape, *flags):
            return Result(False, "it started")
    except RuntimeError as error:
        last_line = str(error).strip().splitlines()[-1]
        return Result(remedy in last_line, last_line)


def take_memory(leave_bytes: int) -> list[torch.Tensor]:
    """Plays another user of the card, for as long as the result lives."""
    blocks = []
    for size in (1 << 30, 32 << 20, 2 << 20):
        with suppress(torch.OutOfMemoryError):
            while torch.cuda.mem_get_info()[0] - size >= leave_bytes:
                blocks.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
    return blocks


def check_memory(settings: Settings) -> Result:
    host, shape = settings.host, settings.shape or "1B"
    results = {"small budget": refusal(settings, shape, "raise --memory", "--memory=64MiB")}
    if host.is_gpu:
        # Room for a context, but not for that and the reserve.
        taken = take_memory(leave_bytes=5 << 28)
        results["busy card"] = refusal(settings, shape, "free memory")
        del taken
    with host.serve(shape) as tenon:
        taken = take_memory(leave_bytes=0) if host.is_gpu else []
        gpu_promises.use_every_kernel(tenon, *sizes_for(shape))
    left = f"{sum(block.nbytes for block in taken) >> 20} MiB"
    results["under load"] = Result(True, f"no request failed after another user took {left}")
    return join(results)


def check_decode(settings: Settings) -> Result:
    """The `decode` row of measure.py, against compiled transformers."""
    host = settings.host
    flags = [f"--device={host.device}", f"--output-dir={host.work_dir}", "--contenders"]
    flags += ["tenon", "compiled", *([f"--shape={settings.shape}"] if settings.shape else [])]
    contest = gpu.make_contest(gpu.parse_arguments(flags), host.work_dir)
    (target,) = gpu_rows.ROWS["decode"](contest)
    if absences := contest.report.absences:
        return Result(False, "; ".join(f"{what}: {why}" for what, why in absences.items()))
    (peer,) = contest.report.peers_by_merit(target.row)
    ours, theirs = (statistics.median(contest.report.figures[target.row][c]) for c in (TENON, peer))
    return Result(
        ours > theirs,
        f"{target.row.model} at batch 1, tok/s: Tenon {ours:.1f}, {peer} {theirs:.1f}",
    )


CHECKS: dict[str, Callable[[Settings], Result]] = {
    "conformance": check_conformance,
    "parity": check_parity,
    "deterministic": check_deterministic,
    "memory": check_memory,
    "large": check_large,
    "kernels": check_kernels,
    "decode": check_decode,
    "sanitizer": check_sanitizer,
}


def run_check(name: str, settings: Settings) -> str:
    """Returns a line that starts with PASS or FAIL. A crash does not stop the later checks."""
    print(f"--- {name}", flush=True)
    release_memory()
    try:
        result = CHECKS[name](settings)
    except Exception as error:
        traceback.print_exc()
        result = Result(False, f"{type(error).__name__}: {error}")
    line = f"{'PASS' if result.passed else 'FAIL'} {name}: {result.summary}"
    print(line, flush=True)
    return line


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", help=f"any of {', '.join(CHECKS)}; by default all")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--shape", choices=checkpoints.SHAPES, help="in place of 1B and 8B")
    parser.add_argument("--work-dir", type=Path, help="keeps the checkpoints for the next run")
    arguments = parser.parse_args()
    if unknown := set(arguments.checks) - CHECKS.keys():
        parser.error(f"unknown check: {', '.join(sorted(unknown))}")
    names = arguments.checks or list(CHECKS)
    if not arguments.checks and (SANITIZER is None or arguments.device == "cpu"):
        print("Leaving out the sanitizer check, which needs compute-sanitizer and a GPU.")
        names.remove("sanitizer")

    expose_cublaslt()
    with tempfile.TemporaryDirectory() as temporary:
        settings = Settings(
            Host(arguments.device, arguments.work_dir or Path(temporary)), arguments.shape
        )
        settings.host.work_dir.mkdir(parents=True, exist_ok=True)
        lines = [run_check(name, settings) for name in names]
    on_gpu = arguments.device == "cuda" and torch.cuda.is_available()
    print(
        f"--- Summary, on {torch.cuda.get_device_name() if on_gpu else 'no GPU'}", *lines, sep="\n"
    )
    return 0 if all(line.startswith("PASS") for line in lines) else 1


if __name__ == "__main__":
    sys.exit(main())
