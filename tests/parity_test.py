"""Real checkpoints give transformers' answers, and the same bits under any load."""

import pytest
import torch
from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM

from tests.support.answers import MAX_LOGPROB_ERROR, ask, ask_at_once, logprob_error
from tests.support.server import plan, serve, serve_apart

GPT2 = "openai-community/gpt2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"

PROMPTS = [
    "A",
    "The capital of Portugal is",
    "Once upon a time, in a lighthouse at the edge of the map,",
    "def fibonacci(n):\n    if n < 2:\n",
    "SELECT name, COUNT(*) FROM orders WHERE",
    '{"user": {"id": 4711, "tags": ["a",',
    "Q: What is 127 * 43?\nA:",
    "3.14159265358979, 2.71828182845904,",
    "Der Zug nach München hat heute leider",
    "El niño pequeño preguntó: ¿por qué",
    "東京は日本の首都で、",
    "Москва — столица",
    "مرحبا بالعالم، كيف",
    "I love it 😍🎉 but the 👩‍👩‍👧 said",
    "   leading spaces,\ttabs\r\nand  trailing   ",
    "It's what they'd've wanted, isn't it? WE'LL",
    "<|endoftext|>Breaking news:",
    "<|im_start|>user\nName three rivers.<|im_end|>\n<|im_start|>assistant\n",
    "Cafe\u0301 au lait is not café",
    # Longer than one step's 512 tokens.
    " ".join(f"Shelf {i} holds {i * 7 % 31} jars of honey." for i in range(64)),
]
GREEDY = [{"prompt": prompt, "max_tokens": 64} for prompt in PROMPTS]


@pytest.fixture(scope="module", params=[GPT2, SMOLLM2])
def model(request):
    return request.param


@pytest.fixture(scope="module")
def alone(model):
    with serve(model, "--device=cpu", "--no-prefix-cache") as server:
        return [ask(server, **fields) for fields in GREEDY]


def test_ids_and_text_equal_the_tokenizers_library(model, alone):
    tokenizer = Tokenizer.from_pretrained(model)
    assert len(alone[-1].prompt) > 512
    for prompt, answer in zip(PROMPTS, alone, strict=True):
        assert answer.prompt == tokenizer.encode(prompt).ids
        assert answer.text == tokenizer.decode(answer.tokens)


def test_greedy_tokens_and_logprobs_equal_transformers(model, alone):
    reference = AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)
    assert all(len(answer.tokens) == 64 for answer in alone)
    errors = [logprob_error(reference, answer) for answer in alone]
    print(f"{model}: largest error {max(errors):.1e}")
    assert max(errors) < MAX_LOGPROB_ERROR


def test_sixteen_at_once_give_the_same_bits(model, alone):
    with serve(model, "--device=cpu") as server:
        assert ask_at_once(server, GREEDY, 16) == alone


def test_separate_processes_and_another_thread_count_give_the_same_bits(model, alone):
    with serve_apart(model, "--device=cpu", "--threads=3") as server:
        assert ask_at_once(server, GREEDY, 16) == alone


def fixed_bytes(model, *flags):
    """What the plan needs besides the KV cache."""
    memory = plan(model, *flags)["memory"]
    return memory["budget_bytes"] - memory["unused_bytes"] - memory["kv_cache_bytes"]


def test_no_neighbour_chunk_cache_hit_or_preemption_changes_a_bit():
    story = "The harbour master kept a list of every ship that had ever come late, and on page"
    requests = [
        {
            "prompt": f"{i}. {story} {i}",
            "max_tokens": 48,
            "temperature": i % 2,
            "top_p": 0.9,
            "seed": i,
        }
        for i in range(32)
    ]
    # The last two, one greedy and one sampled, are the first to be preempted.
    watched = requests[-2:]
    for fields in watched:
        fields["priority"] = 1
    flags = ["--device=cpu", "--max-model-len=96", "--max-batch-size=32", "--max-batch-tokens=37"]

    with serve(SMOLLM2, *flags) as server:
        expected = [ask(server, **fields) for fields in watched]
        assert [answer.cached_tokens for answer in expected] == [0, 0]
        cached = [ask(server, **fields) for fields in watched]
        assert cached == expected
        assert [answer.cached_tokens for answer in cached] == [16, 16]
        crowd = ask_at_once(server, [fields | {"cache_salt": "new"} for fields in requests], 32)
        assert crowd[-2:] == expected
        assert server.metric("tenon_preemptions_total") == 0

    flags.append("--threads=1")
    tight = f"--memory={fixed_bytes(SMOLLM2, *flags) + 10 * 2**20}"
    with serve(SMOLLM2, *flags, tight) as server:
        # Having seen only short answers, the scheduler admits more than will fit.
        server.complete(prompt="Hi", max_tokens=1, n=32)
        assert ask_at_once(server, requests[-6:], 6) == crowd[-6:]
        assert server.metric("tenon_preemptions_total") > 0
