"""Small random checkpoints give transformers' answers on the reference and CPU back ends."""

import json
import random
from types import SimpleNamespace

import pytest
import torch
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
    GPT2Config,
    LlamaConfig,
    TemperatureLogitsWarper,
    TopKLogitsWarper,
    TopPLogitsWarper,
)

from tests.support import families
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


MAX_VECTOR_ERROR = 2e-4


def requests(vocabulary=509):
    rng = random.Random(0)
    prompts = [rng.choices(range(vocabulary), k=n) for n in (1, 16, 45, 150)]
    return [{"prompt": prompt, "max_tokens": 20} for prompt in prompts]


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


def step_by_step(model):
    """With LongRoPE, a token's logits depend on how long the sequence was at its turn."""
    line = getattr(model.config, "original_max_position_embeddings", None)
    if line is None:
        return model

    def run(ids):
        short, whole = model(ids[:, :line]).logits, model(ids).logits
        return SimpleNamespace(logits=torch.cat([short, whole[:, line:]], dim=1))

    return run


@pytest.mark.parametrize("name", families.DECODERS)
def test_a_family_of_decoders(tmp_path, name):
    family = families.DECODERS[name]
    family.write(tmp_path, AutoModelForCausalLM)
    answers = []
    for device in ("reference", "cpu"):
        with serve(tmp_path, f"--device={device}", "--max-batch-tokens=50") as server:
            # Phi-3's third answer crosses the line at 56. The last request then shares its
            # first pages' tokens, but is short again.
            answers += ask_at_once(server, requests(families.VOCABULARY), 4)
            answers.append(ask(server, answers[2].prompt, max_tokens=5))

    def error(config):
        reference = step_by_step(families.load(tmp_path, AutoModelForCausalLM, config))
        return max(logprob_error(reference, answer) for answer in answers)

    assert error(family.config()) < MAX_LOGPROB_ERROR
    for switch in family.switches:
        assert error(family.config(**switch)) > 20 * MAX_LOGPROB_ERROR, switch


def texts():
    rng = random.Random(0)
    words = [f"w{i}" for i in range(4, families.VOCABULARY)]
    texts = [" ".join(rng.choices(words, k=n)) for n in (1, 14, 45, 150, 250)]
    return [*texts, "w5 [PAD] w6"]


def post(server, path, **fields):
    status, text = server.request(path, json.dumps(fields).encode())
    assert status == 200, text
    return json.loads(text)


@pytest.mark.parametrize(
    ("name", "pooling"),
    [(name, None) for name in families.ENCODERS]
    + [("bert", "cls_token"), ("qwen3", "lasttoken"), ("phi3", "lasttoken")],
)
@torch.inference_mode()
def test_a_family_embeds(tmp_path, name, pooling):
    family = (families.ENCODERS | families.DECODERS)[name]
    tokenizer = families.write_tokenizer(family.write(tmp_path, AutoModel))
    if pooling:
        families.write_old_modules(tmp_path, f"pooling_mode_{pooling}")
    vectors = []
    for device in ("reference", "cpu"):
        with serve(tmp_path, f"--device={device}") as server:
            vectors.append(post(server, "/embed", inputs=texts(), normalize=False))

    def error(config):
        model = families.load(tmp_path, AutoModel, config)
        rows = {None: slice(None), "cls_token": slice(1), "lasttoken": slice(-1, None)}[pooling]
        states = [model(torch.tensor([tokenizer.encode(text)]))[0][0] for text in texts()]
        expected = torch.stack([state[rows].mean(0) for state in states])
        return (torch.tensor(vectors) - expected).abs().max()

    assert error(family.config()) < MAX_VECTOR_ERROR
    for switch in family.switches:
        assert error(family.config(**switch)) > 20 * MAX_VECTOR_ERROR, switch


@pytest.mark.parametrize("name", [*families.ENCODERS, "gemma2"])
@torch.inference_mode()
def test_a_family_classifies_pairs(tmp_path, name):
    family = (families.ENCODERS | families.DECODERS)[name]
    family.write(tmp_path, AutoModelForSequenceClassification, num_labels=3)
    tokenizer = families.write_tokenizer(tmp_path)
    pairs = [[texts()[2], text] for text in texts()[:4]]
    with serve(tmp_path, "--device=cpu") as server:
        predictions = post(server, "/predict", inputs=pairs, raw_scores=True)

    model = families.load(tmp_path, AutoModelForSequenceClassification)
    for pair, prediction in zip(pairs, predictions, strict=True):
        inputs = tokenizer(*pair, return_token_type_ids=name == "bert", return_tensors="pt")
        expected = {f"LABEL_{i}": float(x) for i, x in enumerate(model(**inputs).logits[0])}
        scores = {entry["label"]: entry["score"] for entry in prediction}
        assert scores == pytest.approx(expected, abs=MAX_VECTOR_ERROR)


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
