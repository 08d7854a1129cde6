"""Small random checkpoints give transformers' answers on the reference and CPU back ends."""

import random

import pytest
import torch
from transformers import (
    AutoModelForCausalLM,
    GPT2Config,
    LlamaConfig,
    TemperatureLogitsWarper,
    TopKLogitsWarper,
    TopPLogitsWarper,
)

from tests.support.answers import MAX_LOGPROB_ERROR, ask, ask_at_once, logprob_error
from tests.support.checkpoints import SHAPES, write_checkpoint
from tests.support.server import serve

TINY = SHAPES["tiny"]
CHECKPOINTS = {
    "llama3_rope_bf16": (LlamaConfig(**TINY), torch.bfloat16, {}),
    "llama_tied_biased_sharded_f16": (
        LlamaConfig(**TINY, tie_word_embeddings=True, attention_bias=True, mlp_bias=True),
        torch.float16,
        {"max_shard_size": "200KB"},
    ),
    "gpt2_f32": (
        GPT2Config(
            n_layer=2, n_embd=60, n_head=3, vocab_size=509, n_positions=256, initializer_range=0.15
        ),
        torch.float32,
        {},
    ),
}


def requests():
    rng = random.Random(0)
    return [{"prompt": rng.choices(range(509), k=n), "max_tokens": 20} for n in (1, 16, 45, 150)]


def load(folder, **overrides):
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, **overrides)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {
        name: write_checkpoint(config, tmp_path_factory.mktemp(name), dtype, **options)
        for name, (config, dtype, options) in CHECKPOINTS.items()
    }


@pytest.mark.parametrize("device", ["reference", "cpu"])
@pytest.mark.parametrize("name", CHECKPOINTS)
def test_matches_transformers(folders, name, device):
    with serve(folders[name], f"--device={device}", "--max-batch-tokens=50") as server:
        answers = ask_at_once(server, requests(), 4)
    reference = load(folders[name])
    assert max(logprob_error(reference, answer) for answer in answers) < MAX_LOGPROB_ERROR


def test_dtype_rounds_the_weights_as_pytorch_does(folders):
    with serve(folders["gpt2_f32"], "--device=cpu", "--dtype=bfloat16") as server:
        answer = ask(server, **requests()[2])
    reference = load(folders["gpt2_f32"])
    assert logprob_error(reference, answer) > MAX_LOGPROB_ERROR
    for parameter in reference.parameters():
        if parameter.ndim == 2:
            parameter.data = parameter.data.bfloat16().float()
    assert logprob_error(reference, answer) < MAX_LOGPROB_ERROR


def test_the_comparison_fails_without_rope_or_its_scaling(folders):
    folder = folders["llama3_rope_bf16"]
    with serve(folder, "--device=cpu") as server:
        answer = ask(server, **requests()[2])
    unscaled = load(folder, rope_parameters={"rope_type": "default", "rope_theta": 1e4})
    assert logprob_error(unscaled, answer) > 100 * MAX_LOGPROB_ERROR
    unrotated = load(folder)
    unrotated.model.rotary_emb.inv_freq.zero_()
    assert logprob_error(unrotated, answer) > 100 * MAX_LOGPROB_ERROR


@pytest.mark.parametrize("device", ["reference", "cpu"])
def test_samples_follow_transformers_distribution(folders, device):
    folder = folders["gpt2_f32"]
    with torch.inference_mode():
        scores = load(folder)(torch.tensor([[5]])).logits[:, -1]
    for warp in (TemperatureLogitsWarper(0.7), TopKLogitsWarper(20), TopPLogitsWarper(0.8)):
        scores = warp(None, scores)
    expected = scores[0].softmax(-1) * 2048

    counts = torch.zeros(509)
    settings = {"temperature": 0.7, "top_k": 20, "top_p": 0.8, "max_tokens": 1, "n": 128}
    with serve(folder, f"--device={device}") as server:
        for seed in range(16):
            completion = server.complete(prompt=[5], seed=seed, return_token_ids=True, **settings)
            for choice in completion["choices"]:
                counts[choice["token_ids"]] += 1
    kept = expected > 0
    assert 5 < kept.sum() < 20
    assert torch.equal(counts > 0, kept)
    # Chi-squared with under 19 degrees of freedom passes 45 once in a thousand times.
    assert ((counts - expected)[kept] ** 2 / expected[kept]).sum() < 45
