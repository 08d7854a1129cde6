"""Small random models served with --device cuda, on a card or else on the emulator."""

import json
import os
import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    RepetitionPenaltyLogitsProcessor,
)

from tests.support import exported_models, families
from tests.support.answers import MAX_LOGPROB_ERROR, ask, ask_at_once, bf16_errors, logprob_error
from tests.support.checkpoints import write_byte_tokenizer, write_llama
from tests.support.cluster import Cluster
from tests.support.server import ROOT, plan, serve, wait_until

# The default plan would take the whole card.
CUDA = ["--device=cuda", "--memory=1200MiB", "--max-batch-size=16", "--max-batch-tokens=64"]
EMULATED = "emulator" in os.environ.get("LD_LIBRARY_PATH", "")


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return write_byte_tokenizer(write_llama("tiny", tmp_path_factory.mktemp("tiny")))


def tuned(entry):
    table = (ROOT / "kernels/cuda/tuning/table.h").read_text()
    return int(re.search(rf"\.{entry} = (\d+)", table)[1])


def requests(lengths, vocabulary=509, **fields):
    """The answers end one by one, so decode steps come in several sizes."""
    draw = random.Random(0)
    return [
        {"prompt": draw.choices(range(vocabulary), k=length), "max_tokens": 6 + 2 * i, **fields}
        for i, length in enumerate(lengths)
    ]


def post(server, path, **fields):
    status, text = server.request(path, json.dumps(fields).encode())
    assert status == 200, text
    return json.loads(text)


def test_concurrent_requests_are_as_close_to_transformers_as_bf16_allows(
    tiny, tmp_path, monkeypatch
):
    log = tmp_path / "launches"
    monkeypatch.setenv("TENON_EMULATOR_LOG", str(log))
    work = requests([1, 15, 16, 45, 100, 230, 7])
    with serve(tiny, *CUDA) as server:
        answers = ask_at_once(server, work, len(work))
        answers.append(ask(server, **work[5]))
    assert answers[-1].cached_tokens == 224
    ours, theirs = bf16_errors(tiny, answers)
    assert ours <= 2 * theirs
    if EMULATED:
        replayed = re.findall(r"^(\w+).*\tgraph$", log.read_text(), re.MULTILINE)
        assert "Decode" in replayed
        if tuned("gated_max_rows") >= 8:
            assert "MultiplyAndGate" in replayed


@pytest.mark.parametrize("switch", ["", "0"])
def test_a_long_chunk_after_a_cached_prefix_takes_flashinfer(tiny, tmp_path, monkeypatch, switch):
    log = tmp_path / "launches"
    monkeypatch.setenv("TENON_FLASHINFER", switch)
    monkeypatch.setenv("TENON_EMULATOR_LOG", str(log))
    first, short, long = requests([100, 9, 330])
    longer = {"prompt": first["prompt"] + long["prompt"], "max_tokens": 4}
    with serve(tiny, *CUDA[:-1], "--max-batch-tokens=512") as server:
        answers = ask_at_once(server, [first, short, long], 3)
        log.write_text("")
        answers.append(ask(server, **longer))
    assert answers[-1].cached_tokens == 96
    ours, theirs = bf16_errors(tiny, answers)
    assert ours <= 2 * theirs
    if EMULATED:
        is_on = switch != "0" and tuned("hopper_min_tokens") != 0
        assert ("flashinfer::PrefillWithKVCacheKernel" in log.read_text()) == is_on


@pytest.mark.parametrize("name", families.DECODERS)
def test_a_family_of_decoders(tmp_path, name):
    families.DECODERS[name].write(tmp_path, AutoModelForCausalLM)
    # They stay below the length at which Phi-3 changes its rope.
    work = requests([1, 20, 44], families.VOCABULARY)
    with serve(tmp_path, *CUDA, "--dtype=bfloat16") as server:
        answers = ask_at_once(server, work, len(work))
    ours, theirs = bf16_errors(tmp_path, answers)
    assert ours <= 2 * theirs


def test_masks_and_penalties_in_fp32_beside_plain_requests(tiny):
    plain, penalized = requests([9, 30])
    masked = {
        "prompt": "Call",
        "max_tokens": 20,
        "structured_outputs": {"regex": r"\d{3}-[a-f]{4}"},
    }
    with serve(tiny, *CUDA, "--dtype=float32") as server, ThreadPoolExecutor() as pool:
        texts = [pool.submit(server.complete, **masked, seed=seed) for seed in range(2)]
        penalized |= {"max_tokens": 24, "repetition_penalty": 0.5}
        answers = ask_at_once(server, [plain, penalized], 2)
        for text in texts:
            assert re.fullmatch(r"\d{3}-[a-f]{4}", text.result()["choices"][0]["text"])

    model = families.load(tiny, AutoModelForCausalLM)
    assert logprob_error(model, answers[0]) < MAX_LOGPROB_ERROR
    tokens = torch.tensor([answers[1].prompt + answers[1].tokens])
    with torch.inference_mode():
        logits = model(tokens).logits
    penalize = RepetitionPenaltyLogitsProcessor(0.5)
    ends = range(len(answers[1].prompt), tokens.shape[1])
    expected = [int(penalize(tokens[:, :end], logits[:, end - 1]).argmax()) for end in ends]
    assert answers[1].tokens == expected != [int(logits[0, end - 1].argmax()) for end in ends]


def test_deterministic_answers_survive_neighbours_and_preemption(tiny):
    work = requests([30, 31, 29, 28], max_tokens=30, temperature=1, top_p=0.9, seed=1)
    flags = ["--device=cuda", "--max-batch-size=8", "--max-batch-tokens=37", "--max-model-len=64"]
    memory = plan(tiny, *flags, "--memory=1200MiB")["memory"]
    # Room for ten pages, where the four answers come to sixteen.
    budget = memory["budget_bytes"] - memory["unused_bytes"] - memory["kv_cache_bytes"] + 200_000
    with serve(tiny, *flags, f"--memory={budget}", "--deterministic") as server:
        alone = [ask(server, **fields) for fields in work]
        # Having seen mostly short answers, the scheduler admits more than will fit.
        server.complete(prompt=[1], max_tokens=1, n=64)
        together = post(
            server,
            "/v1/completions",
            **work[0]
            | {"prompt": [fields["prompt"] for fields in work], "cache_salt": "new"}
            | {"ignore_eos": True, "logprobs": 0},
        )
        assert server.metric("tenon_preemptions_total") > 0
    logprobs = [choice["logprobs"]["token_logprobs"] for choice in together["choices"]]
    assert logprobs == [answer.logprobs for answer in alone]


@pytest.mark.parametrize(("name", "dtype"), [("bert", "float16"), ("mpnet", "float32")])
@torch.inference_mode()
def test_an_encoder(tmp_path, name, dtype):
    # BERT's heads of 32 take the tensor cores.
    folder = families.ENCODERS[name].write(tmp_path, AutoModel, num_attention_heads=2)
    tokenizer = families.write_tokenizer(folder)
    texts = [" ".join(f"w{4 + i * length % 190}" for i in range(length)) for length in (1, 14, 45)]
    with serve(folder, *CUDA, "--max-model-len=64", f"--dtype={dtype}") as server:
        vectors = torch.tensor(post(server, "/embed", inputs=texts, normalize=False))
    model = families.load(folder, AutoModel)
    states = [model(torch.tensor([tokenizer.encode(text)]))[0][0] for text in texts]
    expected = torch.stack([state.mean(0) for state in states])
    assert (vectors - expected).abs().max() < (2e-4 if dtype == "float32" else 2e-2)


@pytest.mark.parametrize("name", ["dlrm", "bert"])
def test_an_exported_graph(tmp_path, name):
    example = exported_models.example(name)
    inputs = example.inputs(3)
    tensors = [
        {
            "name": key,
            "datatype": "FP32" if x.is_floating_point() else "INT64",
            "shape": list(x.shape),
            "data": x.flatten().tolist(),
        }
        for key, x in inputs.items()
    ]
    with serve(example.save(tmp_path / "model.pt2"), "--device=cuda") as server:
        outputs = post(server, "/v2/models/model/infer", inputs=tensors)["outputs"]
    for output, expected in zip(outputs, example.run(inputs), strict=True):
        actual = torch.tensor(output["data"]).view(output["shape"])
        torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)


def test_a_stream_survives_the_loss_of_the_kernel_service(tiny):
    fields = {"prompt": [1, 2, 3] * 7, "temperature": 1, "seed": 1, "frequency_penalty": 0.5}
    fields |= {"ignore_eos": True, "logprobs": 0}

    def logprobs(chunk):
        return (chunk["choices"][0].get("logprobs") or {}).get("token_logprobs", [])

    with Cluster(tiny, device="cuda", kernels=["--deterministic"], scheduler=CUDA[1:]) as cluster:
        cluster.start_all()
        # A card would end a short answer before the service could be killed.
        length = 40 if EMULATED else 480
        expected = logprobs(cluster.complete(**fields, max_tokens=length))
        chunks = cluster.stream(**fields, max_tokens=length)
        received = logprobs(next(chunks))
        cluster.kill("kernels")
        wait_until(lambda: cluster.metric("tenon_sequences_waiting") == 1)
        cluster.start("kernels")
        received += [logprob for chunk in chunks for logprob in logprobs(chunk)]
    assert received == expected
