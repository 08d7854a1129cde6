"""Measures the CPU's ceilings, transformers and Tenon in one run.

All get the same weights, cores and prompt lengths, and take turns in each round,
so that a noisy machine slows them alike. Tenon is timed through its HTTP API with
default flags, on prompts that never repeat. transformers is timed in process,
in float32 and in bfloat16, and the faster counts.
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from tests.support.checkpoints import SHAPES, write_llama
from tests.support.server import ROOT, Server, serve

Prompts = list[list[int]]
# Generates that many tokens for each prompt. Returns the seconds to the first
# token and to the last.
Engine = Callable[[Prompts, int], tuple[float, float]]


@dataclass(frozen=True)
class Work:
    name: str
    requests: int
    input_tokens: int
    output_tokens: int

    def tokens_per_second(self, engine: Engine, vocabulary: int) -> float:
        prompts = [
            random.choices(range(vocabulary), k=self.input_tokens) for _ in range(self.requests)
        ]
        first, last = engine(prompts, self.output_tokens)
        if self.output_tokens == 1:
            return self.input_tokens / first
        if self.requests == 1:
            return (self.output_tokens - 1) / (last - first)
        return self.requests * self.output_tokens / last


DECODE = Work("Decode", 1, 16, 64)
BATCH_DECODE = Work("Decode16", 16, 16, 64)
BATCH = Work("Serve16", 16, 128, 128)
PREFILL = Work("Prefill512", 1, 512, 1)


def run_tenon(server: Server, prompts: Prompts, tokens: int) -> tuple[float, float]:
    def arrivals(prompt: list[int]) -> list[float]:
        chunks = server.stream(prompt=prompt, max_tokens=tokens, temperature=0, ignore_eos=True)
        times = [time.perf_counter() - start for chunk in chunks if chunk["choices"]]
        if len(times) != tokens:
            raise RuntimeError(f"expected {tokens} tokens and got {len(times)}")
        return times

    start = time.perf_counter()
    with ThreadPoolExecutor(len(prompts)) as pool:
        times = [moment for stream in pool.map(arrivals, prompts) for moment in stream]
    return min(times), max(times)


def run_transformers(model: Any, prompts: Prompts, tokens: int) -> tuple[float, float]:
    times = []
    start = time.perf_counter()
    ids, cache = torch.tensor(prompts), None
    with torch.inference_mode():
        for _ in range(tokens):
            output = model(ids, past_key_values=cache, logits_to_keep=1)
            ids, cache = output.logits.argmax(-1), output.past_key_values
            times.append(time.perf_counter() - start)
    return times[0], times[-1]


def measure_ceilings() -> tuple[float, float]:
    """Returns bytes read a second, and floating-point operations a second."""
    command = [f"{ROOT}/benchmarks/kernels/ceilings_benchmark", "--benchmark_format=json"]
    entries = json.loads(subprocess.check_output(command))["benchmarks"]
    bandwidth, flops = (
        max(e.get(key, 0) for e in entries) for key in ("bytes_per_second", "flops")
    )
    return bandwidth, flops


def ceiling_rates(
    model: Any, weight_bytes: int, bandwidth: float, flops: float
) -> dict[Work, float]:
    """Decoding reads every weight once; prefill does the layers' matrix products."""
    tables = (model.get_input_embeddings().weight, model.get_output_embeddings().weight)
    in_layers = sum(p.numel() for p in model.parameters() if not any(p is t for t in tables))
    read_share = (in_layers + tables[1].numel()) / model.num_parameters()
    return {DECODE: bandwidth / (weight_bytes * read_share), PREFILL: flops / (2 * in_layers)}


def seconds_to_first_token(model: str | Path) -> float:
    start = time.perf_counter()
    with serve(model, "--device=cpu") as server:
        server.complete(prompt=[1, 2, 3], max_tokens=1)
        return time.perf_counter() - start


def describe_memory(server: Server) -> str:
    process = server.processes["tenon"]
    status = Path(f"/proc/{process.popen.pid}/status").read_text()
    peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024
    plan = next(line for line in process.log if line.startswith("Memory:"))
    return f"Peak resident memory: {peak:.0f} MiB\nPlanned:{plan.removeprefix('Memory:')}"


def summarize(values: list[float]) -> str:
    return f"{statistics.median(values):.1f} ({min(values):.1f} to {max(values):.1f})"


def print_table(rates: dict[Work, dict[str, list[float]]]) -> None:
    print("| Tokens/s, median (range) | Tenon | transformers | Ratio | Ceiling | Share |")
    print("| --- | --: | --: | --: | --: | --: |")
    for work, row in rates.items():
        tenon = statistics.median(row["tenon"])
        peer = max((row[name] for name in row if name.startswith("peer:")), key=statistics.median)
        cells = [
            work.name,
            summarize(row["tenon"]),
            summarize(peer),
            f"{tenon / statistics.median(peer):.1f}",
        ]
        if "ceiling" in row:
            cells += [summarize(row["ceiling"]), f"{tenon / statistics.median(row['ceiling']):.0%}"]
        print("|", " | ".join(cells), "|")


def write_results(
    rates: dict[Work, dict[str, list[float]]], model: str, hardware: str, path: Path
) -> None:
    """In google-benchmark's format, as the time for one token."""
    context = {"date": datetime.now(UTC).isoformat(), "executable": "peers", "hardware": hardware}
    entries = [
        {
            "name": f"{work.name}/{name}/{model}",
            "real_time": 1 / rate,
            "time_unit": "s",
            "tokens_per_second": rate,
        }
        for work, row in rates.items()
        for name, values in row.items()
        for rate in values
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"context": context, "benchmarks": entries}, indent=1))


def compare(name: str, model: str | Path, rounds: int, output: Path | None) -> None:
    stored = AutoModelForCausalLM.from_pretrained(model)
    weight_bytes = sum(parameter.nbytes for parameter in stored.parameters())
    vocabulary = stored.config.vocab_size
    peers = {
        f"peer:transformers-{dtype}": partial(
            run_transformers, AutoModelForCausalLM.from_pretrained(model, dtype=dtype)
        )
        for dtype in ("float32", "bfloat16")
    }
    rates: dict[Work, dict[str, list[float]]] = {
        work: defaultdict(list) for work in (DECODE, BATCH_DECODE, BATCH, PREFILL)
    }
    ceilings = []
    with serve(model, "--device=cpu") as server:
        engines: dict[str, Engine] = {"tenon": partial(run_tenon, server), **peers}
        for engine in engines.values():
            Work("Warm-up", 2, 64, 4).tokens_per_second(engine, vocabulary)
        for _ in range(rounds):
            ceilings.append(measure_ceilings())
            for work, rate in ceiling_rates(stored, weight_bytes, *ceilings[-1]).items():
                rates[work]["ceiling"].append(rate)
            for work, row in rates.items():
                for label, engine in engines.items():
                    # A precision that has once run at half the other's speed is not tried again.
                    if (
                        row[label]
                        and 2 * row[label][0] < max(row[peer][0] for peer in peers)
                        and label in peers
                    ):
                        continue
                    row[label].append(work.tokens_per_second(engine, vocabulary))
        hardware = next(
            line for line in server.processes["tenon"].log if line.startswith("Device:")
        ).strip()
        memory = describe_memory(server)

    print(f"{name}. {hardware}")
    print(f"Reading memory: {summarize([bandwidth / 1e9 for bandwidth, _ in ceilings])} GB/s")
    print(f"Fused multiply-add: {summarize([flops / 1e9 for _, flops in ceilings])} GFLOP/s\n")
    print_table(rates)
    launches = [1000 * seconds_to_first_token(model) for _ in range(rounds)]
    print(f"\nLaunch to first token: {summarize(launches)} ms\n{memory}")
    if output:
        write_results(rates, Path(name).name, hardware.removeprefix("Device: "), output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "model",
        nargs="?",
        default="HuggingFaceTB/SmolLM2-135M-Instruct",
        help=f"a folder, a hub name, or a shape to fill with random weights: {', '.join(SHAPES)}",
    )
    parser.add_argument("--rounds", type=int, choices=range(1, 100), metavar="N", default=3)
    parser.add_argument("--output", type=Path, help="a JSON file for the dashboard")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        name = arguments.model
        model = write_llama(name, Path(scratch)) if name in SHAPES else name
        compare(name, model, arguments.rounds, arguments.output)


if __name__ == "__main__":
    main()
