"""Holds the CUDA back end to its counts on the emulator, which are exact, not timed."""

import subprocess

import pytest
from transformers import LlamaConfig

from tests.support.checkpoints import SHAPES, write_checkpoint
from tests.support.server import ROOT


def count(*arguments):
    output = subprocess.check_output([ROOT / "benchmarks/kernels/instruction_counts", *arguments])
    return [line.split("\t") for line in output.decode().splitlines()]


@pytest.fixture(scope="module")
def counts():
    return {(work, unit): float(value) for work, unit, value in count()}


def test_a_llama_layer_decodes_in_seven_launches_or_eight_past_sixteen_rows(tmp_path):
    steps = ["1x40x1", "16x2x1", "17x2x1"]

    def launches(layers):
        config = LlamaConfig(**SHAPES["tiny"] | {"num_hidden_layers": layers})
        lines = count(write_checkpoint(config, tmp_path / str(layers)), *steps)
        return [int(launches) for _, kernel, launches, _ in lines if kernel == "Whole"]

    assert [b - a for a, b in zip(launches(1), launches(2), strict=True)] == [7, 7, 8]


@pytest.mark.parametrize("kind", ["prefill", "decode"])
@pytest.mark.parametrize("size", [96, 256, 512])
def test_other_heads_take_under_twice_the_instructions_of_128(counts, kind, size):
    unit = "instructions per MFLOP"
    assert counts[f"{kind}, heads of {size}", unit] < 2 * counts[f"{kind}, heads of 128", unit]


@pytest.mark.parametrize("kind", ["prefill", "decode"])
@pytest.mark.parametrize("cached", ["int8", "float8_e4m3fn"])
def test_widening_an_8_bit_cache_takes_fewer_instructions_than_attending(counts, kind, cached):
    work, unit = f"{kind}, heads of 128", "instructions per MFLOP"
    assert counts[f"{work} in {cached}", unit] < 2 * counts[work, unit]


def test_a_long_context_among_short_ones_is_shared_evenly(counts):
    work = "decode, one context of 32k among 127 of 128"
    assert counts[work, "busiest block over the mean"] < 2


@pytest.mark.parametrize(
    ("encoding", "most"),
    [("int4", 3.5), ("Q4_0", 3.5), ("Q4_K", 4.2), ("Q6_K", 6), ("int8", 6.2), ("fp8", 4.8)],
)
def test_a_quantized_weight_takes_few_instructions(counts, encoding, most):
    unit = "thread instructions per weight"
    assert counts[f"{encoding} matmul, m = 1", unit] < most
    # The table decides how many rows a whole tile has.
    (rows,) = (m for m in (16, 32, 64) if (f"{encoding} matmul, m = {m}", unit) in counts)
    assert counts[f"{encoding} matmul, m = {rows}", unit] < most + max(rows / 32, 1)


def test_sampling_a_row_of_128k(counts):
    assert counts["sampling, top-p", "instructions"] < 300_000
    assert counts["sampling, 20 log-probabilities", "instructions"] < 100_000
