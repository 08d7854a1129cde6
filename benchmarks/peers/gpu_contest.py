"""What the rows of a GPU run share, and how they time a server."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmarks.peers import gpu_ceilings
from benchmarks.peers.contest import Contest
from benchmarks.peers.gpu_host import Host, release_memory
from benchmarks.peers.gpu_work import Card, Model, Sizes, Work
from benchmarks.peers.report import CEILING, Row

# A contender starts no further round of a row after this long.
ROUNDS_SECONDS = 15


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible server."""

    label: str
    url: str


@dataclass(kw_only=True)
class GpuContest(Contest):
    """Contenders run one after another, since each wants all of the card's memory."""

    host: Host
    hardware: str
    sizes: Sizes
    large: Model
    small: Model
    # Somebody else's server of the large model.
    other: Endpoint | None
    # Receives a folder for each run of `tenon bench`.
    bench_dir: Path

    @cached_property
    def card(self) -> Card:
        """Measured at its first use, which must come before Tenon takes the memory."""
        attention = self.sizes.prefill_attention
        card = Card(
            gpu_ceilings.copy_bandwidth(self.host, self.sizes.copy_bytes),
            gpu_ceilings.matmul_flops(self.host, self.sizes.matmul_size),
            attention.flops / gpu_ceilings.attention_seconds(self.host, attention),
        )
        release_memory()
        device = self.host.device
        self.report.add(Row("Copy", device, "GB/s"), CEILING, card.bytes_per_second / 1e9)
        self.report.add(Row("MatMul", device, "TFLOP/s"), CEILING, card.matmul_flops / 1e12)
        self.report.add(Row("Attention", device, "TFLOP/s"), CEILING, card.attention_flops / 1e12)
        return card

    def repeat(self, row: Row, contender: str, measure: Callable[[], float]) -> None:
        start = time.monotonic()
        for _ in range(self.rounds):
            self.report.add(row, contender, measure())
            if time.monotonic() - start > ROUNDS_SECONDS:
                return

    def bench(self, server: Endpoint, model: Model, work: Work, *flags: str) -> Any:
        """Returns the reported run of `tenon bench`. Raises if a request of it failed."""
        self.bench_dir.mkdir(parents=True, exist_ok=True)
        prefix = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-"
        folder = Path(tempfile.mkdtemp(prefix=prefix, dir=self.bench_dir))
        command = [str(self.tenon), "bench", f"--url={server.url}", f"--label={server.label}"]
        command += [f"--input-len={work.input_tokens}", f"--output-len={work.output_tokens}"]
        command += [f"--vocab-size={model.vocabulary}", f"--hardware={self.hardware}"]
        result = subprocess.run(
            [*command, f"--output-dir={folder}", *flags], capture_output=True, text=True
        )
        if result.returncode != 0:
            raise RuntimeError(result.stdout + result.stderr)
        document = json.loads((folder / "result.json").read_text())
        run = document["runs"][document["reported_run"]]
        expected = run["requests"]["completed"] * work.output_tokens
        if run["tokens"]["output"] != expected:
            raise RuntimeError(f"asked for {expected} tokens and got {run['tokens']['output']}")
        return run

    def tokens_per_second(self, server: Endpoint, model: Model, work: Work, *flags: str) -> float:
        """One request is timed from its first token, and several offline."""
        flags = ("--min-duration=0", *flags)
        if work.requests == 1:
            flags += (f"--ceiling={self.ceiling(model, work)}", "--min-queries=3")
            run = self.bench(server, model, work, "--scenario=single-stream", *flags)
            return float(1e3 / run["latency_ms"]["tpot"]["p50"])
        # Enough are open to fill the largest batch, and to replace those that end.
        flags += (f"--ceiling={self.ceiling(model, work)}", f"--concurrency={work.requests}")
        flags += (f"--min-queries={work.requests}", "--scenario=offline")
        return float(
            self.bench(server, model, work, *flags)["throughput"]["output_tokens_per_second"]
        )

    def ceiling(self, model: Model, work: Work) -> float:
        if work.requests == 1:
            return model.decode_ceiling(self.card)
        return model.throughput_ceiling(work, self.card)
