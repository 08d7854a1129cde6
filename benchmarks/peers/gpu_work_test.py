"""Checks the ceilings' arithmetic against transformers' own models, and the verdicts."""

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode
from transformers import LlamaConfig, LlamaForCausalLM

from benchmarks.peers.gpu_targets import Target, table
from benchmarks.peers.gpu_work import Card, Model, Work
from benchmarks.peers.report import CEILING, TENON, Report, Row
from tests.support.checkpoints import SHAPES

INFINITE = float("inf")


@pytest.mark.parametrize("shape", SHAPES)
def test_a_token_reads_every_matrix_but_the_embedding(shape):
    with torch.device("meta"):
        module = LlamaForCausalLM(LlamaConfig(**SHAPES[shape]))
    weights = sum(m.weight.numel() for m in module.modules() if isinstance(m, torch.nn.Linear))
    assert Model(shape, SHAPES[shape]).decode_ceiling(Card(2 * weights, 1, 1)) == 1


def test_throughput_counts_the_products_and_the_cache_that_generation_has():
    module = LlamaForCausalLM(LlamaConfig(**SHAPES["tiny"])).bfloat16()
    work = Work(1, 7, 5)
    ids, cache, kv_bytes = torch.zeros(1, 7, dtype=torch.long), None, []
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        for _ in range(work.output_tokens):
            cache = module(ids, past_key_values=cache, logits_to_keep=1).past_key_values
            kv_bytes.append(sum(layer.keys.nbytes + layer.values.nbytes for layer in cache.layers))
            ids = ids[:, :1]
    flops = counter.get_flop_counts()["Global"][torch.ops.aten.mm]
    model = Model("tiny", SHAPES["tiny"])
    for card in (Card(INFINITE, flops, INFINITE), Card(sum(kv_bytes[1:]), INFINITE, INFINITE)):
        assert model.throughput_ceiling(work, card) == pytest.approx(work.output_tokens)


def test_targets_are_met_missed_or_not_measured():
    rate, time, absent = Row("A", "m", "tokens/s"), Row("B", "m", "ms"), Row("C", "m", "ms")
    report = Report()
    for row, contender, value in ((rate, TENON, 85), (rate, CEILING, 100), (time, TENON, 7)):
        report.add(row, contender, value)
    targets = [
        Target(rate, CEILING, at_least=0.8),
        Target(rate, CEILING, at_least=0.9),
        Target(time, at_most=5),
        Target(absent, at_most=5),
    ]
    assert table(targets, report).splitlines()[2:] == [
        "| A, m | at least 80.0% of ceiling | 85.0% of ceiling | yes |",
        "| A, m | at least 90.0% of ceiling | 85.0% of ceiling | NO |",
        "| B, m | at most 5 ms | 7 ms | NO |",
        "| C, m | at most 5 ms | not measured |  |",
    ]
