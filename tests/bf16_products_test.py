"""--bf16-products on a real checkpoint."""

from pathlib import Path

import pytest
import torch
from transformers import AutoModelForCausalLM

from tests.support.answers import MAX_LOGPROB_ERROR, ask, ask_at_once, logprob_error
from tests.support.server import serve

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPTS = [
    "The capital of Portugal is",
    "def fibonacci(n):\n    if n < 2:\n",
    " ".join(f"Shelf {i} holds {i * 7 % 31} jars of honey." for i in range(12)),
]

pytestmark = pytest.mark.skipif(
    "avx512_bf16" not in Path("/proc/cpuinfo").read_text(), reason="this CPU has no AVX-512 BF16"
)


def test_it_errs_less_than_transformers_in_bf16_and_keeps_its_bits():
    requests = [{"prompt": prompt, "max_tokens": 24} for prompt in PROMPTS]
    with serve(MODEL, "--device=cpu", "--threads=1", "--bf16-products") as server:
        alone = [ask(server, **fields) for fields in requests]
        assert ask_at_once(server, requests * 4, 12) == alone * 4

    exact, rounded = (
        AutoModelForCausalLM.from_pretrained(MODEL, dtype=dtype)
        for dtype in (torch.float32, torch.bfloat16)
    )

    def logprobs(model, answer):
        with torch.inference_mode():
            logits = model(torch.tensor([answer.prompt + answer.tokens[:-1]])).logits[0]
        rows = logits[len(answer.prompt) - 1 :].float().log_softmax(-1)
        return rows[range(len(answer.tokens)), answer.tokens]

    expected = torch.cat([logprobs(exact, answer) for answer in alone])
    ours = torch.tensor([logprob for answer in alone for logprob in answer.logprobs]) - expected
    theirs = torch.cat([logprobs(rounded, answer) for answer in alone]) - expected
    print(f"Mean error {ours.abs().mean():.4f}; transformers' {theirs.abs().mean():.4f}")
    assert ours.abs().mean() < theirs.abs().mean()
    # So the flag took effect.
    assert logprob_error(exact, alone[0]) > MAX_LOGPROB_ERROR
