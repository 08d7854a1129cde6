"""Seeded texts, and real and trained tokenizers of every supported kind."""

import functools
import json
import random
from collections.abc import Callable
from typing import Any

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

BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]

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
    *("▁", "##", "##ing", "[MASK]", "[SEP]", "<mask>", "<unk>", "<0x41>", " do not", " ' ", "ΟΔΟΣ"),
    *(
        "ﬁ",
        "ｶﾞ",
        "Ａ\u0301",
        "㌔",
        "\ufdfa",
        "ª\u0300",
        "\ue000",
        "\U0002b820",
        "𝐀",
        "ᾈ",
        "ẞ",
        "`^|~",
    ),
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


def random_texts(count: int, seed: int) -> list[str]:
    rng = random.Random(seed)

    def fragment() -> str:
        if rng.random() < 0.8:
            return rng.choice(FRAGMENTS) * rng.choice([1, 1, 1, 2, 5])
        block = rng.choice(BLOCKS)
        return "".join(chr(rng.randint(*block)) for _ in range(rng.randint(1, 6)))

    return ["".join(fragment() for _ in range(rng.randint(0, 14))) for _ in range(count)]


def trained(
    pre_tokenizer: Any, *, normalizer: Any = None, alphabet: bool = True, **bpe_options: Any
) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE(**bpe_options))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(  # type: ignore[no-untyped-call]
        vocab_size=900,
        special_tokens=["<s>", "</s>", "<unk>"],
        show_progress=False,
        **({"initial_alphabet": pre_tokenizers.ByteLevel.alphabet()} if alphabet else {}),
    )
    tokenizer.train_from_iterator(random_texts(300, seed=0) if alphabet else ["the word"], trainer)
    return tokenizer


def then_bytes(step: Any) -> pre_tokenizers.Sequence:
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    return pre_tokenizers.Sequence([step, as_bytes])


def from_hub(name: str) -> str:
    with open(hf_hub_download(name, "tokenizer.json"), encoding="utf-8") as file:
        return file.read()


def llama3_style() -> str:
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


def qwen2_style() -> str:
    split = pre_tokenizers.Split(Regex(QWEN2_PATTERN), "isolated")
    tokenizer = trained(then_bytes(split), normalizer=normalizers.NFC())
    tokenizer.post_processor = processors.ByteLevel()
    tokenizer.add_special_tokens(["<|endoftext|>", "<|im_start|>"])
    return tokenizer.to_str()


def flagged_added_tokens() -> str:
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


def unknown_token(fuse: bool) -> str:
    digits = pre_tokenizers.Digits(individual_digits=False)
    return trained(then_bytes(digits), alphabet=False, unk_token="<unk>", fuse_unk=fuse).to_str()


@functools.cache
def _byte_fallback_model() -> str:
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(split=False)
    trainer = trainers.BpeTrainer(  # type: ignore[no-untyped-call]
        vocab_size=1500,
        limit_alphabet=150,
        max_token_length=12,
        special_tokens=["<unk>", "<s>", "</s>", *BYTE_TOKENS],
        show_progress=False,
    )
    tokenizer.train_from_iterator(random_texts(300, seed=0), trainer)
    config = json.loads(tokenizer.to_str())
    del config["added_tokens"][3:]
    # As in files converted from SentencePiece, every way to cut a token in two is a merge.
    vocab = config["model"]["vocab"]
    cuts = ((token[:i], token[i:]) for token in vocab for i in range(1, len(token)))
    config["model"]["merges"] = [cut for cut in cuts if all(part in vocab for part in cut)]
    return json.dumps(config)


def byte_fallback_style(normalizer: Any, pre_tokenizer: Any, *, strip: bool = True) -> Tokenizer:
    tokenizer = Tokenizer.from_str(_byte_fallback_model())
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A", pair="<s> $A <s>:1 $B:1", special_tokens=[("<s>", 1)]
    )
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence(steps + [decoders.Strip(" ", left=1)] * strip)
    return tokenizer


def llama2_style() -> str:
    """Phi-3's is the same, with added tokens that strip the space after them."""
    marks = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    tokenizer = byte_fallback_style(marks, None)
    tokenizer.add_special_tokens([AddedToken("<|endoftext|>", rstrip=True, normalized=False)])
    tokenizer.add_tokens([AddedToken("<a>", normalized=True)])
    return tokenizer.to_str()


def mistral_style() -> str:
    marks = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    return byte_fallback_style(None, marks).to_str()


def gemma_style() -> str:
    split = pre_tokenizers.Split(" ", "merged_with_previous")
    tokenizer = byte_fallback_style(normalizers.Replace(" ", "▁"), split, strip=False)
    tokenizer.add_tokens([AddedToken(run, normalized=False) for run in ("\n\n", "▁▁")])
    return tokenizer.to_str()


def unigram_with_byte_fallback() -> str:
    tokenizer = Tokenizer.from_str(mistral_style())
    rng = random.Random(0)
    ids = tokenizer.get_vocab()
    pieces = sorted(ids, key=ids.__getitem__)
    # Few distinct scores, so that spellings tie.
    scored = [(piece, -float(rng.randint(1, 6))) for piece in pieces]
    tokenizer.model = models.Unigram(scored, unk_id=0, byte_fallback=True)
    return tokenizer.to_str()


# Each gives the text of a tokenizer.json.
TOKENIZERS: dict[str, Callable[[], str]] = {
    "gpt2": lambda: from_hub("openai-community/gpt2"),
    "smollm2": lambda: from_hub("HuggingFaceTB/SmolLM2-135M-Instruct"),
    "roberta": lambda: from_hub("FacebookAI/roberta-base"),
    "modernbert": lambda: from_hub("answerdotai/ModernBERT-base"),
    "bert_uncased": lambda: from_hub("google-bert/bert-base-uncased"),
    "bert_cased": lambda: from_hub("google-bert/bert-base-cased"),
    "mpnet": lambda: from_hub("sentence-transformers/all-mpnet-base-v2"),
    "xlm_roberta": lambda: from_hub("FacebookAI/xlm-roberta-base"),
    "multilingual_minilm": lambda: from_hub(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    ),
    "t5": lambda: from_hub("google-t5/t5-small"),
    "llama3": llama3_style,
    "qwen2": qwen2_style,
    "llama2": llama2_style,
    "mistral": mistral_style,
    "gemma": gemma_style,
    "unigram_bytes": unigram_with_byte_fallback,
    "flags": flagged_added_tokens,
    "unknown": lambda: unknown_token(fuse=False),
    "fused_unknown": lambda: unknown_token(fuse=True),
}
