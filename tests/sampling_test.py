"""Biases, penalties, min_p and prompt scores agree with transformers, whatever the batch."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from transformers import (
    AutoModelForCausalLM,
    MinNewTokensLengthLogitsProcessor,
    MinPLogitsWarper,
    RepetitionPenaltyLogitsProcessor,
    TemperatureLogitsWarper,
)

from tests.support.answers import MAX_LOGPROB_ERROR, ask, ask_at_once
from tests.support.checkpoints import write_llama
from tests.support.server import TENON, Process, serve

VOCABULARY = 509
# Two cached pages, and a few tokens more.
PROMPT = random.Random(0).choices(range(VOCABULARY), k=37)
# These few tokens would take turns for ever, so penalties decide the answer.
BIAS = {str(token): 12 for token in [*PROMPT[:3], 7, 8]}
SETTINGS = {
    "bias": {"logit_bias": BIAS},
    "repetition": {"logit_bias": BIAS, "repetition_penalty": 1.6},
    "frequency": {"logit_bias": BIAS, "frequency_penalty": 1.5},
    "presence": {"logit_bias": BIAS, "presence_penalty": 2.0},
    "all": {
        "logit_bias": BIAS,
        "repetition_penalty": 1.2,
        "frequency_penalty": 0.7,
        "presence_penalty": -1.0,
        "min_tokens": 9,
        "stop_token_ids": [7, 8],
    },
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_llama("tiny", tmp_path_factory.mktemp("llama"))


@pytest.fixture(scope="module")
def model(folder):
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).requires_grad_(False)


@pytest.fixture(scope="module", params=["reference", "cpu"])
def server(folder, request):
    with serve(folder, f"--device={request.param}", "--max-batch-size=8") as server:
        yield server


def adjusted(logits, answer, settings):
    """transformers' processors, and OpenAI's formula for the two penalties that it lacks."""
    ids = torch.tensor([PROMPT + answer])
    scores = logits[None].clone()
    for token, bias in settings["logit_bias"].items():
        scores[0, int(token)] += bias
    scores = RepetitionPenaltyLogitsProcessor(settings.get("repetition_penalty", 1.0))(ids, scores)
    counts = torch.tensor(answer, dtype=torch.long).bincount(minlength=VOCABULARY)
    scores -= counts * settings.get("frequency_penalty", 0)
    scores -= (counts > 0) * settings.get("presence_penalty", 0)
    if "min_tokens" in settings:
        scores = MinNewTokensLengthLogitsProcessor(
            len(PROMPT), settings["min_tokens"], settings["stop_token_ids"]
        )(ids, scores)
    return scores[0]


@pytest.mark.parametrize("name", SETTINGS)
def test_adjusted_logits_choose_the_token_and_leave_its_logprob(server, model, name):
    answer = ask(server, PROMPT, max_tokens=30, **SETTINGS[name])
    logits = model(torch.tensor([PROMPT + answer.tokens[:-1]])).logits[0, len(PROMPT) - 1 :]
    for i, token in enumerate(answer.tokens):
        scores = adjusted(logits[i], answer.tokens[:i], SETTINGS[name])
        assert scores.max() - scores[token] < 1e-3
        assert abs(logits[i].log_softmax(-1)[token] - answer.logprobs[i]) < MAX_LOGPROB_ERROR
    simpler = {} if name == "bias" else SETTINGS["bias"]
    assert answer.tokens != ask(server, PROMPT, max_tokens=30, **simpler).tokens


def test_min_p_keeps_the_tokens_that_transformers_keeps(server, model):
    scores = model(torch.tensor([[5]])).logits[:, -1]
    for warp in (TemperatureLogitsWarper(1.5), MinPLogitsWarper(0.6)):
        scores = warp(None, scores)
    kept = set(scores[0].isfinite().nonzero().flatten().tolist())
    assert 2 < len(kept) < 20
    settings = {"temperature": 1.5, "min_p": 0.6, "max_tokens": 1, "n": 128}
    drawn = {
        choice["token_ids"][0]
        for seed in range(3)
        for choice in server.complete(prompt=[5], seed=seed, return_token_ids=True, **settings)[
            "choices"
        ]
    }
    assert drawn == kept


def score(server, prompt, max_tokens):
    settings = {"echo": True, "logprobs": 2, "temperature": 0, "ignore_eos": True}
    completion = server.complete(prompt=prompt, max_tokens=max_tokens, **settings)
    return completion["choices"][0]["logprobs"]["token_logprobs"][1 : len(prompt)]


@pytest.mark.parametrize("max_tokens", [0, 3])
def test_prompt_logprobs_match_transformers(server, model, max_tokens):
    logprobs = model(torch.tensor([PROMPT])).logits[0, :-1].log_softmax(-1)
    expected = logprobs[range(len(PROMPT) - 1), PROMPT[1:]].tolist()
    assert score(server, PROMPT, max_tokens) == pytest.approx(expected, abs=MAX_LOGPROB_ERROR)


def test_neither_the_batch_nor_the_cache_nor_preemption_changes_a_bit(folder):
    requests = [
        {"prompt": PROMPT, "max_tokens": 90, "temperature": seed % 2, "seed": seed, "top_p": 0.9}
        | SETTINGS["repetition" if seed % 3 else "frequency"]
        for seed in range(8)
    ]
    with serve(folder, "--device=cpu", "--no-prefix-cache") as server:
        alone = ask_at_once(server, requests, 1)
        scores = score(server, PROMPT, 0)
    flags = ["--device=cpu", "--max-model-len=128", "--max-batch-size=8", "--max-batch-tokens=24"]
    with Process(TENON, "serve", folder, "--port=0", *flags, "--memory=1MiB") as refused:
        least = float(refused.wait_for(r"needs at least (\S+) MiB"))
    # The cache holds two such sequences, and a short answer makes it admit more.
    with serve(folder, *flags, f"--memory={least + 0.5}MiB") as server:
        ask(server, PROMPT, max_tokens=1)
        with ThreadPoolExecutor(1) as pool:
            crowded_scores = pool.submit(score, server, PROMPT, 60)
            crowded = ask_at_once(server, requests, 8)
        assert server.metric("tenon_preemptions_total") > 0
    assert crowded == alone
    assert any(answer.cached_tokens == 32 for answer in crowded)
    assert crowded_scores.result() == scores
