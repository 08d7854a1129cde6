"""Measures the CPU's ceilings, Tenon and its peers in one run.

All get the same weights, cores and lengths, and take turns in each round, so that
a noisy machine slows them alike. docs/benchmarking.md describes the method.
"""

import argparse
import os
import random
import signal
import sys
from pathlib import Path

import torch
import transformers

from benchmarks.peers import costs, installation
from benchmarks.peers.contest import Contest
from benchmarks.peers.decoders import Work, compare_decoders
from benchmarks.peers.encoders import compare_encoders
from benchmarks.peers.report import TENON
from tests.support.checkpoints import SHAPES
from tests.support.server import ROOT
from tests.support.server import TENON as TENON_PROGRAM

PEERS = ["llama.cpp", "transformers", "vllm", "onnxruntime", "openvino", "sentence-transformers"]
DECODER_ROWS = {
    "decode": Work("Decode", 1, 16, 64),
    "decode16": Work("Decode16", 16, 16, 64),
    "serve16": Work("Serve16", 16, 128, 128),
    "prefill": Work("Prefill512", 1, 512, 1),
}
ENCODER_ROWS = {
    "embed": ("Embed32x128", [128] * 32),
    "embed-mixed": ("EmbedMixed", random.Random(0).choices(range(8, 257), k=32)),
}
COST_ROWS = {
    "launch": costs.compare_launches,
    "context": costs.measure_context,
    "idle": costs.measure_idling,
}
ROWS = [*DECODER_ROWS, "decode-1b", *ENCODER_ROWS, *COST_ROWS]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cpu", description=__doc__)
    parser.add_argument(
        "model",
        nargs="?",
        default=installation.SMALL_DECODER,
        help=f"a folder, a hub name, or a shape to fill with random weights: {', '.join(SHAPES)}",
    )
    usual = [row for row in ROWS if row != "decode16"]
    parser.add_argument(
        "--rows", nargs="+", choices=ROWS, default=usual, help="default: all but decode16"
    )
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="default: all")
    parser.add_argument("--rounds", type=int, choices=range(1, 100), metavar="N", default=3)
    parser.add_argument("--output", type=Path, help="a JSON file for the dashboard")
    parser.add_argument("--prepare", action="store_true", help="only install, build and convert")
    parser.add_argument("--tenon", type=Path, default=TENON_PROGRAM, help="another build of it")
    parser.add_argument("--llama-server", type=Path, help="instead of building llama.cpp")
    return parser.parse_args()


def prepare(contest: Contest, models: list[Path]) -> None:
    """Before anything is timed. A peer that cannot be installed is left out."""
    for peer in ("llama.cpp", "vllm"):
        if peer in contest.peers and models:
            contest.peers.remove(peer)
            with contest.attempt(peer):
                if peer == "vllm":
                    installation.vllm_python()
                else:
                    for model in models:
                        installation.gguf(model, "f16")
                        installation.gguf(model, "bf16")
                    contest.llama_server = contest.llama_server or installation.llama_server()
                contest.peers.append(peer)


def measure(contest: Contest, rows: list[str], name: str, folder: Path) -> None:
    if works := [work for row, work in DECODER_ROWS.items() if row in rows]:
        compare_decoders(contest, name, folder, works)
    if "decode-1b" in rows:
        compare_decoders(contest, "1B", installation.checkpoint("1B"), [Work("Decode", 1, 4, 24)])
    for row, measure_cost in COST_ROWS.items():
        if row in rows:
            with contest.attempt(f"{TENON} in {row}"):
                measure_cost(contest, name, folder)
    if lengths := dict(value for row, value in ENCODER_ROWS.items() if row in rows):
        compare_encoders(contest, lengths)


def main() -> int:
    arguments = parse_arguments()
    contest = Contest(
        tenon=arguments.tenon.absolute(),
        ceilings_program=ROOT / "benchmarks/kernels/ceilings_benchmark",
        llama_server=arguments.llama_server,
        peers=list(dict.fromkeys(arguments.peers)),
        threads=len(os.sched_getaffinity(0)),
        rounds=arguments.rounds,
    )
    # So that the servers are stopped, and the figures so far are kept.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(contest.threads)
    folder = installation.checkpoint(arguments.model)
    models = [folder] if {*DECODER_ROWS, "launch"} & set(arguments.rows) else []
    if "decode-1b" in arguments.rows:
        models.append(installation.checkpoint("1B"))
    prepare(contest, models)
    if arguments.prepare:
        return 1 if contest.report.absences else 0

    hardware = costs.plan(contest, folder)["device"]["name"]
    try:
        measure(contest, arguments.rows, Path(arguments.model).name, folder)
    finally:
        print(f"{hardware}\n\n{contest.report.table()}")
        if arguments.output:
            contest.report.write(arguments.output, hardware)
    return 1 if any(what.startswith(TENON) for what in contest.report.absences) else 0


if __name__ == "__main__":
    sys.exit(main())
