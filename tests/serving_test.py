"""The server as its users meet it: through the openai package and the command line."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from tests.support.answers import ask
from tests.support.checkpoints import write_llama
from tests.support.server import TENON, serve, wait_until

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "Answer in one short sentence: what is the capital of France?"
CHAT = f"<|im_start|>user\n{QUESTION}<|im_end|>\n<|im_start|>assistant\n"


@pytest.fixture(scope="module")
def server():
    with serve(MODEL, "--device=cpu") as running:
        yield running


@pytest.fixture(scope="module")
def client(server):
    http = openai.DefaultHttpxClient(trust_env=False)
    return openai.OpenAI(
        base_url=f"{server.url}/v1", api_key="none", max_retries=0, http_client=http
    )


@pytest.fixture(scope="module")
def expected():
    """The text that transformers generates for CHAT, and its number of tokens."""
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    inputs = tokenizer(CHAT, return_tensors="pt")
    tokens = model.generate(**inputs, max_new_tokens=64, do_sample=False)[
        0, inputs.input_ids.shape[1] :
    ]
    assert len(tokens) < 64
    return tokenizer.decode(tokens, skip_special_tokens=True), len(tokens)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return write_llama("tiny", tmp_path_factory.mktemp("tiny"))


def tenon(*arguments):
    return subprocess.run([TENON, *arguments], capture_output=True, text=True, timeout=120)


def test_the_openai_package_streams_what_transformers_generates(client, expected):
    assert [model.id for model in client.models.list()] == [MODEL]
    *chunks, last = client.completions.create(
        model=MODEL,
        prompt=CHAT,
        max_tokens=64,
        temperature=0,
        stream=True,
        stream_options={"include_usage": True},
    )
    text, num_tokens = expected
    assert "".join(chunk.choices[0].text for chunk in chunks) == text
    assert chunks[-1].choices[0].finish_reason == "stop"
    assert last.usage.completion_tokens == len(chunks) == num_tokens


def test_a_stop_string_ends_the_text(client, expected):
    completion = client.completions.create(model=MODEL, prompt=CHAT, temperature=0, stop="l of Fr")
    assert "l of Fr" in expected[0]
    assert completion.choices[0].text == expected[0].partition("l of Fr")[0]


def test_the_samples_of_a_request_differ_repeat_and_share_their_prompt(server, client):
    def sample():
        completion = client.completions.create(
            model=MODEL, prompt=[1000] * 33, n=4, seed=7, temperature=2
        )
        return [choice.text for choice in completion.choices]

    hits = server.metric("tenon_prefix_cache_hits_total")
    texts = sample()
    assert server.metric("tenon_prefix_cache_hits_total") - hits == 3 * 32
    assert len(set(texts)) == 4
    assert sample() == texts


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"prompt": [49152]}, "49152"),
        ({"prompt": [-1]}, "prompt"),
        ({"prompt": [1] * 9000}, "8192"),
        ({"prompt": "x", "max_tokens": 8192}, "8192"),
        ({"prompt": "x", "temperature": -1}, "temperature"),
    ],
)
def test_a_bad_request_gets_400_and_disturbs_no_stream(server, client, expected, fields, message):
    stream = server.stream(prompt=CHAT, max_tokens=64, temperature=0)
    chunks = [next(stream)]
    with pytest.raises(openai.BadRequestError, match=message):
        client.completions.create(model=MODEL, **fields)
    status, body = server.request("/v1/completions", b'{"prompt": ')
    assert status == 400
    assert "JSON" in json.loads(body)["error"]["message"]
    assert "".join(chunk["choices"][0]["text"] for chunk in [*chunks, *stream]) == expected[0]


def test_a_client_that_leaves_frees_its_pages(server):
    stream = server.stream(prompt="1, 2,", max_tokens=8000, ignore_eos=True)
    next(stream)
    assert server.metric("tenon_kv_cache_usage_ratio") > 0
    generated = server.metric("tenon_generated_tokens_total")
    stream.close()
    wait_until(lambda: server.metric("tenon_kv_cache_usage_ratio") == 0)
    assert server.metric("tenon_generated_tokens_total") - generated < 1000


def test_a_full_queue_gives_429_and_a_deadline_504():
    with serve(MODEL, "--device=cpu", "--max-batch-size=1", "--max-waiting-requests=1") as small:
        running = small.stream(prompt="1, 2,", max_tokens=8000, ignore_eos=True)
        next(running)
        with pytest.raises(RuntimeError, match="HTTP 504"):
            small.complete(prompt="x", timeout=0.05)
        with ThreadPoolExecutor() as pool:
            queued = pool.submit(small.complete, prompt="x")
            wait_until(lambda: small.metric("tenon_sequences_waiting") == 1)
            with pytest.raises(RuntimeError, match="HTTP 429"):
                small.complete(prompt="x")
            running.close()
            assert queued.result()["choices"]
        assert len(small.complete(prompt="x", n=2, max_tokens=1)["choices"]) == 2


def test_generate_prints_only_the_answer(expected):
    result = tenon("generate", MODEL, "--device=cpu", "--temperature=0", "--prompt", CHAT)
    assert (result.returncode, result.stdout) == (0, expected[0] + "\n")


def test_sigterm_stops_a_busy_server_cleanly(tiny):
    with serve(tiny) as busy:
        stream = busy.stream(prompt=[1], max_tokens=500, n=64, ignore_eos=True)
        next(stream)
    assert busy.processes["tenon"].popen.returncode == 0


def test_a_nan_weight_fails_only_the_requests_that_meet_it(tiny, tmp_path):
    model = AutoModelForCausalLM.from_pretrained(tiny)
    model.model.embed_tokens.weight.data[7] = torch.nan
    model.save_pretrained(tmp_path)
    with serve(tmp_path, "--device=cpu") as damaged:
        before = ask(damaged, [1, 2, 3], max_tokens=4)
        with pytest.raises(RuntimeError, match=r"HTTP 500.*not finite"):
            damaged.complete(prompt=[7] * 40)
        # It gets the pages that the failed request left full of NaN.
        assert ask(damaged, [1, 2, 3], max_tokens=4) == before

        with pytest.raises(RuntimeError, match="not finite"):
            damaged.complete(prompt=[3] * 16 + [7, 1])
        assert ask(damaged, [3] * 16 + [2], max_tokens=1).cached_tokens == 0


@pytest.mark.parametrize("projection", ["q_proj", "k_proj"])
def test_a_nan_in_attention_is_an_error_and_not_an_answer(tiny, tmp_path, projection):
    model = AutoModelForCausalLM.from_pretrained(tiny)
    getattr(model.model.layers[0].self_attn, projection).weight.data[0, 0] = torch.nan
    model.save_pretrained(tmp_path)
    with (
        serve(tmp_path, "--device=cpu") as damaged,
        pytest.raises(RuntimeError, match="not finite"),
    ):
        damaged.complete(prompt=[1, 2, 3])


def truncate_weights(folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])


def change_architecture(folder):
    config = json.loads((folder / "config.json").read_text())
    config |= {"architectures": ["MambaForCausalLM"], "model_type": "mamba"}
    (folder / "config.json").write_text(json.dumps(config))


@pytest.mark.parametrize(
    ("damage", "flags", "message"),
    [
        (shutil.rmtree, [], "copy"),
        (lambda folder: (folder / "model.safetensors").unlink(), [], "model.safetensors"),
        (truncate_weights, [], "model.safetensors"),
        (lambda folder: (folder / "config.json").write_text("{"), [], "config.json"),
        (change_architecture, [], "amba"),
        (Path.exists, ["--memory=1MiB"], "--memory"),
        (Path.exists, ["--memory=lots"], "is not a size"),
        (Path.exists, ["--max-model-len=513"], "512"),
    ],
)
def test_a_model_that_cannot_start_exits_with_the_cause(tiny, tmp_path, damage, flags, message):
    folder = shutil.copytree(tiny, tmp_path / "copy")
    damage(folder)
    result = tenon("serve", folder, "--device=cpu", "--port=0", *flags)
    assert result.returncode > 0
    assert message in result.stderr


def test_device_cuda_never_falls_back(tiny, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    result = tenon("serve", tiny, "--device=cuda", "--port=0")
    assert result.returncode == 1
    assert "CUDA cannot be used" in result.stderr
