#!/usr/bin/env python3
"""Checks Tenon on a GPU. It runs from the unpacked bundle, and exits with 1 if a check fails."""

import argparse
import gc
import json
import math
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from tests.support import checkpoints, server

BIN = Path(__file__).absolute().parent / "bin"
CUDA_HOME = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
SANITIZER = shutil.which("compute-sanitizer") or shutil.which(CUDA_HOME / "bin/compute-sanitizer")


@dataclass
class Settings:
    device: str
    shape: str | None
    work_dir: Path


@dataclass
class Result:
    passed: bool
    summary: str


def expose_cublaslt() -> None:
    """Lets our programs find cuBLASLt in the toolkit, or else in PyTorch's copy."""
    folders = [CUDA_HOME / "lib64", *(Path(entry) / "nvidia/cu13/lib" for entry in sys.path)]
    for folder in folders:
        if (folder / "libcublasLt.so.13").exists():
            paths = [os.environ.get("LD_LIBRARY_PATH"), str(folder)]
            os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, paths))
            return


def release_memory() -> None:
    """Hands back what PyTorch has cached, since Tenon plans with what is free."""
    gc.collect()
    torch.cuda.empty_cache()


def checkpoint(settings: Settings, shape: str) -> Path:
    folder = settings.work_dir / shape
    if not folder.exists():
        unfinished = settings.work_dir / f"{shape}.partial"
        checkpoints.write_llama(shape, unfinished, settings.device).rename(folder)
    release_memory()
    return folder


def load_peer(folder: Path, dtype: torch.dtype, device: str) -> Any:
    return AutoModelForCausalLM.from_pretrained(folder, dtype=dtype).to(device).eval()


def random_prompt(shape: str, length: int, seed: int) -> list[int]:
    return random.Random(seed).choices(range(checkpoints.SHAPES[shape]["vocab_size"]), k=length)


def run_conformance(settings: Settings, wrapper: Sequence[str] = ()) -> Result:
    report = settings.work_dir / "conformance.json"
    report.unlink(missing_ok=True)
    flags = [f"--gtest_filter=*/{settings.device}_*", f"--gtest_output=json:{report}"]
    code = subprocess.call([*wrapper, BIN / "conformance_test", *flags, "--gtest_brief=1"])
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


def check_sanitizer(settings: Settings) -> Result:
    if SANITIZER is None:
        return Result(False, "compute-sanitizer is not installed")
    # We check every call's result ourselves, and libraries make calls that are meant to fail.
    command = [SANITIZER, "--error-exitcode=3", "--report-api-errors=no"]
    results = {
        tool: run_conformance(settings, [*command, f"--tool={tool}"])
        for tool in ("memcheck", "racecheck")
    }
    return Result(
        all(result.passed for result in results.values()),
        "; ".join(f"{tool}: {result.summary}" for tool, result in results.items()),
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
    folder = checkpoint(settings, shape)
    room = checkpoints.SHAPES[shape]["max_position_embeddings"] - 64
    lengths = [min(length, room) for length in (1, 5, 16, 17, 63, 120, 257, 450, 2100)]
    prompts = [random_prompt(shape, length, seed) for seed, length in enumerate(lengths)]

    with server.serve(folder, f"--device={settings.device}", binary=BIN / "tenon") as tenon:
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
        peer_logprobs(load_peer(folder, dtype, settings.device), prompts, answers)
        for dtype in (torch.float32, torch.bfloat16)
    )
    our_error, peer_error = (math.dist(x, exact) / math.sqrt(len(exact)) for x in (ours, rounded))
    return Result(
        our_error <= 2 * peer_error,
        f"{shape}, root-mean-square error of {len(exact)} log-probabilities from fp32 "
        f"transformers: Tenon {our_error:.2e}, bf16 transformers {peer_error:.2e}",
    )


def check_kernels(settings: Settings) -> Result:
    report = settings.work_dir / "kernels.json"
    report.unlink(missing_ok=True)
    subprocess.check_call([BIN / "kernels_benchmark", f"--benchmark_out={report}", settings.device])
    runs = json.loads(report.read_text())["benchmarks"]
    missed = sum("error_occurred" in run or "skipped" in run for run in runs)
    return Result(len(runs) > 0 and missed == 0, f"{len(runs)} benchmarks, {missed} did not run")


DECODE_STEPS = 128


def decode_rates(shape: str, generate: Callable[[list[int], int], int]) -> list[float]:
    """Tokens a second after the first, in five runs that follow two to warm up.

    `generate` takes a prompt and the number of tokens to make, and returns how many it made.
    """

    def seconds(tokens: int, seed: int) -> float:
        prompt = random_prompt(shape, 128, seed)
        start = time.perf_counter()
        if (made := generate(prompt, tokens)) != tokens:
            raise RuntimeError(f"asked for {tokens} tokens and got {made}")
        return time.perf_counter() - start

    rates = [DECODE_STEPS / (seconds(1 + DECODE_STEPS, i) - seconds(1, 100 + i)) for i in range(7)]
    return rates[2:]


def tenon_decode_rates(shape: str, folder: Path, device: str) -> list[float]:
    with server.serve(folder, f"--device={device}", binary=BIN / "tenon") as tenon:

        def generate(prompt: list[int], tokens: int) -> int:
            reply = tenon.complete(prompt=prompt, max_tokens=tokens, temperature=0, ignore_eos=True)
            return int(reply["usage"]["completion_tokens"])

        return decode_rates(shape, generate)


def peer_decode_rates(shape: str, folder: Path, device: str) -> list[float]:
    model = load_peer(folder, torch.bfloat16, device)
    model.generation_config.eos_token_id = None

    def generate(prompt: list[int], tokens: int) -> int:
        # On a GPU, a static cache makes transformers compile its decode step. A time limit stops
        # it after one token without changing the size of that cache.
        output = model.generate(
            torch.tensor([prompt], device=device),
            do_sample=False,
            cache_implementation="static",
            max_new_tokens=1 + DECODE_STEPS,
            max_time=0.0 if tokens == 1 else None,
        )
        return len(output[0].tolist()) - len(prompt)

    return decode_rates(shape, generate)


def check_decode(settings: Settings) -> Result:
    shape = settings.shape or "8B"
    folder = checkpoint(settings, shape)
    ours = tenon_decode_rates(shape, folder, settings.device)
    theirs = peer_decode_rates(shape, folder, settings.device)

    def describe(rates: list[float]) -> str:
        return f"{statistics.median(rates):.1f} ({min(rates):.1f} to {max(rates):.1f})"

    peer = "compiled" if settings.device == "cuda" else "eager"
    return Result(
        statistics.median(ours) > statistics.median(theirs),
        f"{shape} at batch 1, tok/s: Tenon {describe(ours)}, "
        f"{peer} transformers {describe(theirs)}",
    )


CHECKS: dict[str, Callable[[Settings], Result]] = {
    "conformance": run_conformance,
    "parity": check_parity,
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
            arguments.device, arguments.shape, arguments.work_dir or Path(temporary)
        )
        settings.work_dir.mkdir(parents=True, exist_ok=True)
        lines = [run_check(name, settings) for name in names]
    on_gpu = arguments.device == "cuda" and torch.cuda.is_available()
    print(
        f"--- Summary, on {torch.cuda.get_device_name() if on_gpu else 'no GPU'}", *lines, sep="\n"
    )
    return 0 if all(line.startswith("PASS") for line in lines) else 1


if __name__ == "__main__":
    sys.exit(main())
