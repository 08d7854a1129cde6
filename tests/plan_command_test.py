"""`tenon plan` needs no weights and no GPU, and gives the plan that `tenon serve` uses."""

import itertools
import json
import shutil
from html.parser import HTMLParser

import pytest
import torch
from transformers import (
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
    GPT2Config,
    LlamaConfig,
    MixtralConfig,
)

from tests.support.checkpoints import SHAPES, write_checkpoint
from tests.support.families import DECODERS, ENCODERS
from tests.support.server import plan, run, serve

MIB = 2**20
GIB = 2**30
CUDA_80 = ["--device=cuda", "--memory=80GiB"]
TINY = {
    "llama": (LlamaConfig(**SHAPES["tiny"]), torch.bfloat16),
    "gpt2": (GPT2Config(n_layer=2, n_embd=64, n_head=2, vocab_size=300), torch.float32),
}


@pytest.fixture(scope="module")
def llama_8b(tmp_path_factory):
    folder = tmp_path_factory.mktemp("8b")
    LlamaConfig(**SHAPES["8B"], dtype="bfloat16").save_pretrained(folder)
    return folder


def test_the_8b_shape_on_a_card_that_is_not_there(llama_8b):
    report = plan(llama_8b, *CUDA_80)
    memory, limits = report["memory"], report["limits"]
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(LlamaConfig(**SHAPES["8B"]))
    assert (report["version"], report["kind"]) == (1, "decoder")
    assert memory["weight_bytes"] == pytest.approx(2 * model.num_parameters(), abs=1024)
    assert memory.pop("budget_bytes") == sum(memory.values()) == 80 * GIB

    page_bytes = 16 * 2 * 32 * 8 * 128 * 2
    assert 0 <= memory["unused_bytes"] < 1.01 * page_bytes
    assert memory["kv_cache_bytes"] == (limits["kv_pages"] + 1) * page_bytes
    assert limits["kv_cache_tokens"] == 16 * limits["kv_pages"]
    assert limits["max_model_len"] == 131072
    assert limits["full_length_sequences"] == limits["kv_cache_tokens"] // 131072 == 3
    assert report["fusions"]["joined matmuls"] == 2 * 32


def test_the_arena_has_no_overlap_and_is_within_a_percent_of_the_bound(llama_8b):
    report = plan(llama_8b, *CUDA_80)
    buffers = report["arena"]["buffers"]
    loads = []
    for node in range(max(b["last"] for b in buffers) + 1):
        alive = [(b["offset"], b["size"]) for b in buffers if b["first"] <= node <= b["last"]]
        for (offset, size), (above, _) in itertools.pairwise(sorted(alive)):
            assert offset + size <= above
        loads.append(sum(size for _, size in alive))
    assert report["arena"]["lower_bound_bytes"] == max(loads)
    top = max(b["offset"] + b["size"] for b in buffers)
    assert top == report["memory"]["arena_bytes"] <= 1.01 * max(loads)


def test_the_longest_context_is_the_longest(llama_8b):
    flags = ["--device=cuda", "--memory=24GiB"]
    report = plan(llama_8b, *flags)
    longest = report["limits"]["max_model_len"]
    assert f"shortened to {longest} tokens" in report["notices"][0]
    assert plan(llama_8b, *flags, f"--max-model-len={longest}")["notices"] == []
    refused = run("plan", llama_8b, *flags, f"--max-model-len={longest + 1}")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert f"lower --max-model-len to {longest}" in refused.stderr


def cells_of(report):
    return {
        (cell["weights"], cell["kv_cache"], cell["context"]): cell
        for cell in report["capacity"]["cells"]
    }


def test_a_named_card_is_one_with_what_programs_find_free(llama_8b):
    report = plan(llama_8b, "--device=H100")
    budget = report["memory"]["budget_bytes"]
    # vLLM logs 78.6 to 78.7 GiB as free when it starts on one.
    assert 78.4 * GIB < budget <= 78.6 * GIB
    assert report["device"] == {"backend": "cuda", "name": "NVIDIA H100 SXM 80 GB"}
    unnamed = plan(llama_8b, "--device=cuda", f"--memory={budget}")
    for part in ("memory", "limits"):
        assert report[part] == unnamed[part]
    assert "max_tokens_per_second" not in unnamed["capacity"]["cells"][0]

    assert (
        plan(llama_8b, "--device=RTX 4090", "--memory=20GiB")["memory"]["budget_bytes"] == 20 * GIB
    )
    assert "the device has only" in run("plan", llama_8b, "--device=l4", "--memory=24GiB").stderr


@pytest.mark.parametrize(("alias", "name"), [("A100-80GB", "a100"), ("h100-sxm", "h100")])
def test_a_card_has_other_names(llama_8b, alias, name):
    assert plan(llama_8b, f"--device={alias}") == plan(llama_8b, f"--device={name}")


def test_an_unknown_card_gets_the_known_ones(llama_8b):
    refused = run("plan", llama_8b, "--device=h1000")
    assert refused.returncode != 0
    for word in ("'h1000'", "h100,", "h200", "a100", "l40s", "l4,", "rtx4090", "--memory"):
        assert word in refused.stderr


def test_each_cell_is_the_plan_that_its_flags_give(llama_8b):
    cells = cells_of(plan(llama_8b, "--device=l4"))
    contexts = (2048, 8192, 32768, 131072)
    assert list(cells) == list(
        itertools.product(("bf16", "int8", "int4"), ("bf16", "fp8"), contexts)
    )
    for cell in list(cells.values())[::3]:
        flags = ["--device=l4", *cell["flags"].split(), f"--max-model-len={cell['context']}"]
        if cell["users"] == 0:
            assert "lower --max-model-len" in run("plan", llama_8b, *flags).stderr
            continue
        report = plan(llama_8b, *flags)
        assert cell["users"] == report["limits"]["full_length_sequences"]
        token_bytes = 2 * 32 * 8 * 128 * {"bf16": 2, "fp8": 1}[cell["kv_cache"]]
        assert cell["users"] == report["memory"]["kv_cache_bytes"] // (
            token_bytes * cell["context"]
        )

    lines = [line.split() for line in run("plan", llama_8b, "--device=l4").stdout.splitlines()]
    assert ["weights", "KV", "cache", "2K", "8K", "32K", "128K"] in lines
    users = [str(cells["int4", "bf16", context]["users"] or "-") for context in contexts]
    assert ["int4", "bf16", *users, "--quantize", "int4"] in lines


def test_a_stated_context_and_batch_size_shape_the_table(llama_8b):
    cells = cells_of(plan(llama_8b, "--device=h100", "--max-model-len=5000", "--max-batch-size=20"))
    stated, longest = cells["bf16", "bf16", 5000], cells["bf16", "bf16", 131072]
    assert (stated["users"], stated["fills_batch"]) == (20, True)
    assert (longest["users"], longest["fills_batch"]) == (3, False)


def test_the_bound_on_speed_is_the_bandwidth_over_what_a_step_reads(llama_8b):
    cell = cells_of(plan(llama_8b, "--device=h100"))["bf16", "bf16", 8192]
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(LlamaConfig(**SHAPES["8B"]))
    weights = 2 * model.num_parameters(exclude_embeddings=True)
    cache, users = 8192 * 128 * 1024, cell["users"]
    assert cell["max_tokens_per_second"] == pytest.approx(
        {
            "one_user": 3.35e12 / (weights + cache),
            "all_users": users * 3.35e12 / (weights + users * cache),
        },
        rel=1e-3,
    )


def test_one_user_reads_only_the_chosen_experts(tmp_path):
    MixtralConfig(dtype="bfloat16", architectures=["MixtralForCausalLM"]).save_pretrained(tmp_path)
    cell = cells_of(plan(tmp_path, "--device=h200"))["bf16", "bf16", 2048]
    # Mistral gives 12.9 of Mixtral 8x7B's 46.7 billion parameters as used for a token.
    cache, users = 2048 * 128 * 1024, cell["users"]
    assert cell["max_tokens_per_second"] == pytest.approx(
        {
            "one_user": 4.8e12 / (2 * 12.9e9 + cache),
            "all_users": users * 4.8e12 / (2 * 46.7e9 + users * cache),
        },
        rel=0.02,
    )

    refused = run("plan", tmp_path, "--device=h100")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "the weights alone do not fit" in refused.stderr
    lines = [line.split() for line in refused.stderr.splitlines()]
    assert ["bf16", "bf16", "-", "-", "-", "-"] in lines
    users = cells_of(plan(tmp_path, "--device=h100", "--quantize=int8"))["int8", "bf16", 2048][
        "users"
    ]
    assert ["int8", "bf16", str(users)] in [line[:3] for line in lines]


def size_text(size):
    return f"{size / MIB:.1f} MiB" if size >= MIB else f"{size / 1024:.1f} KiB"


@pytest.mark.parametrize("name", TINY)
def test_the_configuration_alone_gives_what_serve_logs(name, tmp_path):
    config, dtype = TINY[name]
    checkpoint = write_checkpoint(config, tmp_path / "whole", dtype)
    shutil.copy(checkpoint / "config.json", tmp_path)
    flags = ["--device=cpu", "--threads=2", "--memory=140MiB", "--max-batch-tokens=64"]
    report = plan(tmp_path, *flags)
    assert report | {"model": str(checkpoint)} == plan(checkpoint, *flags)

    with serve(checkpoint, *flags) as server:
        log = server.processes["tenon"].log
    memory, limits = report["memory"], report["limits"]
    working = memory["arena_bytes"] + memory["workspace_bytes"] + memory["step_bytes"]
    assert (
        f"Memory: weights {size_text(memory['weight_bytes'])}, "
        f"working buffers {size_text(working)}, KV cache {size_text(memory['kv_cache_bytes'])} "
        f"for {limits['kv_cache_tokens']} tokens; context {limits['max_model_len']}\n"
    ) in log


@pytest.mark.parametrize("name", [*DECODERS, *ENCODERS])
def test_no_family_needs_its_weights(name, tmp_path):
    if name in DECODERS:
        kind, folder = "decoder", DECODERS[name].write(tmp_path, AutoModelForCausalLM)
    else:
        kind, folder = "encoder", ENCODERS[name].write(tmp_path, AutoModelForSequenceClassification)
    stored = plan(folder, *CUDA_80)
    (folder / "model.safetensors").unlink()
    assumed = plan(folder, *CUDA_80)
    assert assumed["kind"] == kind
    assert ("kv_pages" in assumed["limits"]) == (kind == "decoder")
    for part in ("memory", "limits", "fusions"):
        assert assumed[part] == stored[part]


def test_an_exported_graph(tmp_path):
    linear, relu = torch.nn.Linear, torch.nn.ReLU
    model = torch.nn.Sequential(linear(64, 256), relu(), linear(256, 128), relu(), linear(128, 16))
    shapes = [{0: torch.export.Dim("batch", max=32)}]
    program = torch.export.export(model.eval(), (torch.ones(2, 64),), dynamic_shapes=shapes)
    torch.export.save(program, tmp_path / "mlp.pt2")

    report = plan(tmp_path / "mlp.pt2", "--device=cpu", f"--html={tmp_path}/plan.html")
    assert (report["kind"], report["limits"]) == ("exported", {"max_batch_rows": 32})
    assert report["memory"]["weight_bytes"] >= 4 * sum(p.numel() for p in model.parameters())
    assert report["memory"]["arena_bytes"] == 4 * 32 * (256 + 128)
    assert sum(report["fusions"].values()) == 2
    assert (tmp_path / "plan.html").read_text().count("<rect") == len(report["arena"]["buffers"])


def test_stored_weights_overrule_the_stated_type(tmp_path):
    checkpoint = write_checkpoint(TINY["llama"][0], tmp_path)
    stored = plan(checkpoint, *CUDA_80)
    config = json.loads((checkpoint / "config.json").read_text())
    del config["dtype"]
    (checkpoint / "config.json").write_text(json.dumps(config))
    assert plan(checkpoint, *CUDA_80) == stored

    (checkpoint / "model.safetensors").unlink()
    assumed = plan(checkpoint, *CUDA_80)
    assert "taken as float32" in assumed["notices"][0]
    assert assumed["memory"]["weight_bytes"] > 1.9 * stored["memory"]["weight_bytes"]
    assert plan(checkpoint, *CUDA_80, "--dtype=bf16")["memory"] == stored["memory"]

    (checkpoint / "config.json").write_text(json.dumps(config | {"torch_dtype": "int8"}))
    assert "'torch_dtype' is not float32" in run("plan", checkpoint, *CUDA_80).stderr


def test_a_plan_for_a_larger_host_says_so(llama_8b):
    result = run("plan", llama_8b, "--device=cpu", "--memory=100TiB")
    assert result.returncode == 0
    assert "longest context" in result.stdout
    assert "cannot serve this plan" in result.stdout


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


def test_the_page_stands_alone_and_names_stay_text(llama_8b, tmp_path):
    folder = shutil.copytree(llama_8b, tmp_path / '<img src=x>&amp;"é')
    report = plan(folder, *CUDA_80, f"--html={tmp_path}/plan.html")
    page = Page((tmp_path / "plan.html").read_text())
    assert str(folder) in page.text
    assert not {"img", "script", "link"} & set(page.tags)
    assert not {"src", "href"} & page.attributes
    buffers = report["arena"]["buffers"]
    assert page.tags.count("rect") == len(buffers)
    assert all(buffer["name"] in page.text for buffer in buffers)
    assert "model.layers.31.mlp.gate_proj+up_proj" in page.text

    refused = run("plan", folder, *CUDA_80, f"--html={tmp_path}/absent/plan.html")
    assert refused.returncode == 1
    assert "cannot write" in refused.stderr
