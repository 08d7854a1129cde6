"""Compares our tokenizer with the tokenizers library."""

import json
import random
import subprocess

import pytest
from huggingface_hub import hf_hub_download
from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

DRIVER = "gateway/tokenizer/driver"

LLAMA3_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
QWEN2_PATTERN = LLAMA3_PATTERN.replace(r"\p{N}{1,3}", r"\p{N}")

FRAGMENTS = [
    *("the", " of", "Tenon", " unbelievable", "WORLD", "naïve", "Straße", "İstanbul", "ǅ"),
    *("'s", "'S", "'ſ", "'ll", "'LL", "'re", "n't", "’d", "0", "42", "1234567", "3.14", "½", "Ⅻ"),
    *("def f(x):\n\treturn x**2", "a->b", "};", "://", "\\", '"', "$.", "-", "--", "...", "_"),
    *(" ", " ", " ", "  ", "      ", "\n", "\n\n", "\r\n", "\t", " \n ", "\x0b", "\x1c", "\x85"),
    *("\xa0", "\xad", "\u180e", "\u2003", "\u2028", "\u3000", "\u200b", "\ufeff", "\ufffd", "\0"),
    *("привет", "你好世界", "こんにちは", "한국어", "مرحبا", "नमस्ते", "สวัสดี", "٣٤", "Ġ", "Ċ"),
    *("🙂", "👩\u200d👩\u200d👧", "🇳🇴", "👍🏽", "\U0010ffff", "e\u0301", "a\u0323\u0307\u0301"),
    *("\u0307\u0323", "\u212b", "\u0958", "\u1112\u1161\u11ab", "가\u11a7", "\u0344", "<\u0338"),
    *("<|endoftext|>", "<|im_start|>", "<|im_", "<s>", "</s>", "<left>", "<right>", "word"),
    *("<a>", "<a><b>", "cafe\u0301", "caf\xe9", "two words"),
]
# Blocks whose characters have kept their properties for many versions of Unicode.
BLOCKS = [
    (0x0, 0x7F),
    (0x80, 0x52F),
    (0x900, 0x97F),
    (0x1100, 0x11FF),
    (0x1E00, 0x206F),
    (0x2100, 0x22FF),
    (0x3000, 0x30FF),
    (0x4E00, 0x9FA5),
    (0xAC00, 0xD7A3),
    (0xF900, 0xFA2D),
    (0x1F600, 0x1F64F),
]


def random_texts(count, seed):
    rng = random.Random(seed)

    def fragment():
        if rng.random() < 0.8:
            return rng.choice(FRAGMENTS) * rng.choice([1, 1, 1, 2, 5])
        block = rng.choice(BLOCKS)
        return "".join(chr(rng.randint(*block)) for _ in range(rng.randint(1, 6)))

    return ["".join(fragment() for _ in range(rng.randint(0, 14))) for _ in range(count)]


def trained(pre_tokenizer, *, normalizer=None, alphabet=True, **bpe_options):
    tokenizer = Tokenizer(models.BPE(**bpe_options))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=900,
        special_tokens=["<s>", "</s>", "<unk>"],
        show_progress=False,
        **({"initial_alphabet": pre_tokenizers.ByteLevel.alphabet()} if alphabet else {}),
    )
    tokenizer.train_from_iterator(random_texts(300, seed=0) if alphabet else ["the word"], trainer)
    return tokenizer


def then_bytes(step):
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    return pre_tokenizers.Sequence([step, as_bytes])


def from_hub(name):
    with open(hf_hub_download(name, "tokenizer.json"), encoding="utf-8") as file:
        return file.read()


def llama3_style():
    split = pre_tokenizers.Split(Regex(LLAMA3_PATTERN), "isolated")
    tokenizer = trained(then_bytes(split), ignore_merges=True)
    template = processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 1)]
    )
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), template])
    config = json.loads(tokenizer.to_str())
    # Leaves tokens that only ignore_merges can reach.
    del config["model"]["merges"][-300:]
    return json.dumps(config)


def qwen2_style():
    split = pre_tokenizers.Split(Regex(QWEN2_PATTERN), "isolated")
    tokenizer = trained(then_bytes(split), normalizer=normalizers.NFC())
    tokenizer.post_processor = processors.ByteLevel()
    tokenizer.add_special_tokens(["<|endoftext|>", "<|im_start|>"])
    return tokenizer.to_str()


def flagged_added_tokens():
    tokenizer = trained(
        pre_tokenizers.ByteLevel(add_prefix_space=True),
        normalizer=normalizers.Sequence([normalizers.NFC()]),
    )
    tokenizer.add_tokens(
        [
            AddedToken("<left>", lstrip=True, normalized=False),
            AddedToken("<right>", rstrip=True, special=True),
            AddedToken("word", single_word=True),
            AddedToken("<a>"),
            AddedToken("<a><b>"),
            AddedToken("cafe\u0301", normalized=True),
            AddedToken("two words", lstrip=True, rstrip=True),
        ]
    )
    return tokenizer.to_str()


def unknown_token(fuse):
    digits = pre_tokenizers.Digits(individual_digits=False)
    return trained(then_bytes(digits), alphabet=False, unk_token="<unk>", fuse_unk=fuse).to_str()


MODELS = {
    "gpt2": lambda: from_hub("openai-community/gpt2"),
    "smollm2": lambda: from_hub("HuggingFaceTB/SmolLM2-135M-Instruct"),
    "llama3": llama3_style,
    "qwen2": qwen2_style,
    "flags": flagged_added_tokens,
    "unknown": lambda: unknown_token(fuse=False),
    "fused_unknown": lambda: unknown_token(fuse=True),
}


def run_driver(folder, config, *, encode=(), decode=(), special_tokens=True):
    (folder / "tokenizer.json").write_text(config, encoding="utf-8")
    questions = {"encode": encode, "decode": decode, "special_tokens": special_tokens}
    (folder / "questions.json").write_text(json.dumps(questions))
    command = [DRIVER, folder / "tokenizer.json", folder / "questions.json"]
    return subprocess.run(command, capture_output=True, check=False)


def ask(folder, config, **questions):
    result = run_driver(folder, config, **questions)
    assert result.returncode == 0, result.stderr
    # Strict decoding, so a piece that is not valid UTF-8 fails the test.
    return [json.loads(line.decode("utf-8")) for line in result.stdout.splitlines()]


def assert_same_ids(folder, config, texts, special_tokens=True):
    reference = Tokenizer.from_str(config)
    answers = ask(folder, config, encode=texts, special_tokens=special_tokens)
    for text, ids in zip(texts, answers, strict=True):
        assert ids == reference.encode(text, add_special_tokens=special_tokens).ids, ascii(text)


@pytest.fixture(scope="module", params=MODELS)
def config(request):
    return MODELS[request.param]()


@pytest.mark.parametrize("special_tokens", [True, False])
def test_ids(tmp_path, config, special_tokens):
    assert_same_ids(tmp_path, config, random_texts(2500, seed=1 + special_tokens), special_tokens)


@pytest.mark.parametrize("special_tokens", [True, False])
def test_pieces_join_to_the_decoded_text(tmp_path, config, special_tokens):
    reference = Tokenizer.from_str(config)
    rng = random.Random(3)
    sequences = [reference.encode(text).ids for text in random_texts(500, seed=4)]
    # Shuffled and cut, so that characters are broken in every way.
    sequences += [rng.sample(ids, len(ids) // 2) for ids in sequences]
    past_the_end = reference.get_vocab_size() + 5
    sequences += [[rng.randrange(past_the_end) for _ in range(20)] for _ in range(500)]
    answers = ask(tmp_path, config, decode=sequences, special_tokens=special_tokens)
    for ids, pieces in zip(sequences, answers, strict=True):
        assert "".join(pieces) == reference.decode(ids, skip_special_tokens=not special_tokens)


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize(
    "behavior", ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
)
def test_split_behaviors(tmp_path, behavior, invert):
    # Merges learnt without splitting cross every boundary, so a wrong boundary changes the ids.
    tokenizer = trained(pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False))
    for pattern in (".", Regex(r"[\s\-e]"), Regex(r"\p{L}*")):
        tokenizer.pre_tokenizer = then_bytes(pre_tokenizers.Split(pattern, behavior, invert))
        assert_same_ids(tmp_path, tokenizer.to_str(), random_texts(200, seed=5))


def test_enormous_words(tmp_path):
    """In quadratic time, each of these would run for many minutes."""
    rng = random.Random(6)
    size = 300_000
    texts = [
        " " * size + "x",
        " \n" * (size // 2),
        "".join(rng.choices("theofword", k=size)),
        "a" + "\u0301\u0323" * (size // 2),
    ]
    assert_same_ids(tmp_path, qwen2_style(), texts)


def nested(key, step, count):
    """A Sequence of `count` Sequences that each hold `count` steps."""
    inner = {"type": "Sequence", key: [step] * count}
    return {"type": "Sequence", key: [inner] * count}


BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False}
SQUARED_TEMPLATE = {
    "type": "TemplateProcessing",
    "single": [{"SpecialToken": {"id": "s"}}] * 40 + [{"Sequence": {"id": "A"}}],
    "special_tokens": {"s": {"ids": [0] * 40}},
}


@pytest.mark.parametrize(
    ("path", "value", "complaint"),
    [
        (["normalizer"], {"type": "Lowercase"}, "'normalizer.type' is 'Lowercase'"),
        (["pre_tokenizer", "pretokenizers", 1], {"type": "Metaspace"}, "[1].type' is 'Metaspace'"),
        (["post_processor"], {"type": "BertProcessing"}, "'BertProcessing', which is not"),
        (["decoder"], {"type": "WordPiece"}, "'decoder.type' is 'WordPiece'"),
        (["model", "type"], "Unigram", "'model.type' is 'Unigram'"),
        (["model", "byte_fallback"], True, "'model.byte_fallback' is not supported"),
        (["model", "vocab", "a"], 2**40, "'model.vocab.a' must be an integer"),
        (["model", "merges", 3], "no such", "'model.merges[3]' joins 'no' and 'such'"),
        (["pre_tokenizer", "pretokenizers", 0, "pattern"], {"Regex": "("}, "does not compile"),
        (["added_tokens", 0, "id"], None, "'added_tokens[0].id' is missing"),
        (["normalizer"], nested("normalizers", {"type": "NFC"}, 6), "limit of 32 steps"),
        (["pre_tokenizer"], nested("pretokenizers", {"type": "Digits"}, 6), "limit of 32 steps"),
        (["post_processor"], nested("processors", BYTE_LEVEL, 6), "limit of 32 steps"),
        (["pre_tokenizer", "pretokenizers", 0], nested("pretokenizers", BYTE_LEVEL, 1), "second"),
        (["post_processor"], SQUARED_TEMPLATE, "more than 1024 tokens"),
    ],
)
def test_refusal_names_the_cause(tmp_path, path, value, complaint):
    config = parent = json.loads(qwen2_style())
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    result = run_driver(tmp_path, json.dumps(config))
    assert result.returncode == 1
    assert "tokenizer.json" in result.stderr.decode()
    assert complaint in result.stderr.decode()
