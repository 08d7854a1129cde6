"""A tiny random checkpoint of each family of models.

Configurations are in the older spelling; transformers saves them in its own.
"""

import copy
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoConfig, PreTrainedTokenizerFast

from tests.support.checkpoints import write_checkpoint

Fields = dict[str, Any]

VOCABULARY = 200
PADDING_TOKEN = 1


@dataclass
class Family:
    fields: Fields
    # Changes to the fields that each switch off a feature, and must change the answer.
    switches: list[Fields] = field(default_factory=list)

    def config(self, **changes: Any) -> Any:
        return AutoConfig.for_model(**copy.deepcopy(self.fields | changes))

    def write(self, folder: Path, auto_class: Any, **changes: Any) -> Path:
        return write_checkpoint(
            self.config(**changes), folder, torch.float32, auto_class=auto_class
        )


def _family(model_type: str, *switches: Fields, **fields: Any) -> Family:
    """The weights are large enough for attention to be sharp."""
    sizes = {"hidden_size": 64, "intermediate_size": 72, "num_attention_heads": 4}
    sizes |= {"num_hidden_layers": 3, "max_position_embeddings": 256, "vocab_size": VOCABULARY}
    tokens = {"pad_token_id": PADDING_TOKEN, "bos_token_id": 2, "eos_token_id": 3}
    common = {"model_type": model_type, "initializer_range": 0.15, **sizes, **tokens}
    return Family(common | fields, list(switches))


def _long_rope(name: str, waves: int) -> Fields:
    short = [1 + i / 4 for i in range(waves)]
    return {"type": name, "short_factor": short, "long_factor": [3 * x for x in short]}


def load(folder: Path, auto_class: Any, config: Any = None) -> Any:
    """Only transformers' eager attention applies a soft cap."""
    return auto_class.from_pretrained(
        folder, config=config, dtype=torch.float32, attn_implementation="eager"
    )


_NO_SCALING = {"rope_scaling": None}
_NO_WINDOW = {"sliding_window": 256}
_GROUPED = {"num_key_value_heads": 2}
_YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64}

DECODERS = {
    "mistral": _family("mistral", _NO_WINDOW, sliding_window=20, head_dim=32, **_GROUPED),
    "qwen2": _family(
        "qwen2",
        _NO_SCALING,
        {"rope_scaling": _YARN | {"attention_factor": 1.0}},
        {"use_sliding_window": False},
        rope_scaling=_YARN,
        use_sliding_window=True,
        sliding_window=33,
        max_window_layers=1,
        **_GROUPED,
    ),
    "qwen3": _family(
        "qwen3",
        _NO_SCALING,
        rope_scaling={"type": "linear", "factor": 2.0},
        head_dim=128,
        tie_word_embeddings=True,
        **_GROUPED,
    ),
    "gemma2": _family(
        "gemma2",
        _NO_WINDOW,
        {"attn_logit_softcapping": None},
        {"final_logit_softcapping": None},
        sliding_window=16,
        head_dim=256,
        query_pre_attn_scalar=100,
        attn_logit_softcapping=3.0,
        final_logit_softcapping=4.0,
        **_GROUPED,
    ),
    "gemma3": _family(
        "gemma3_text",
        _NO_WINDOW,
        _NO_SCALING,
        {"rope_local_base_freq": 1e6},
        sliding_window=7,
        sliding_window_pattern=2,
        rope_scaling={"rope_type": "linear", "factor": 8.0},
        rope_local_base_freq=100.0,
        query_pre_attn_scalar=64,
        num_key_value_heads=1,
    ),
    "phi3": _family(
        "phi3",
        _NO_WINDOW,
        _NO_SCALING,
        {"rope_scaling": _long_rope("longrope", 6) | {"attention_factor": 1.0}},
        sliding_window=40,
        partial_rotary_factor=0.75,
        rope_scaling=_long_rope("longrope", 6),
        original_max_position_embeddings=56,
        **_GROUPED,
    ),
}

ENCODERS = {
    "bert": _family("bert"),
    "distilbert": _family("distilbert", hidden_dim=72),
    "roberta": _family("roberta", type_vocab_size=1, layer_norm_eps=0.01),
    "xlm-roberta": _family("xlm-roberta", hidden_act="gelu_new"),
    "mpnet": _family("mpnet"),
    "modernbert": _family(
        "modernbert",
        {"local_attention": 18},
        {"local_rope_theta": 160000.0},
        local_attention=16,
        global_attn_every_n_layers=2,
        local_rope_theta=50.0,
        cls_token_id=2,
        sep_token_id=3,
    ),
}


def write_tokenizer(folder: Path) -> Any:
    """Saves and returns one whose words are "w4", "w5" and so on, named for their ids."""
    special = ["[UNK]", "[PAD]", "[CLS]", "[SEP]"]
    words = special + [f"w{i}" for i in range(len(special), VOCABULARY)]
    tokenizer = Tokenizer(models.WordPiece({w: i for i, w in enumerate(words)}, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]",
        pair="[CLS] $A [SEP] $B:1 [SEP]:1",
        special_tokens=[("[CLS]", 2), ("[SEP]", 3)],
    )
    wrapped = PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="[PAD]")
    wrapped.save_pretrained(folder)
    return wrapped


def write_old_modules(folder: Path, pooling_flag: str, **transformer_settings: Any) -> None:
    """Adds the files that sentence-transformers 2 wrote for a transformer and a pooling."""
    modules = [
        {"idx": i, "name": str(i), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for i, (kind, path) in enumerate([("Transformer", ""), ("Pooling", "1_Pooling")])
    ]
    pooling = {"word_embedding_dimension": 64, "pooling_mode_mean_tokens": False}
    (folder / "1_Pooling").mkdir(exist_ok=True)
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling | {pooling_flag: True}))
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "sentence_bert_config.json").write_text(json.dumps(transformer_settings))
