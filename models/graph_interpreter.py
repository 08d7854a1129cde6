"""Runs a Graph, given as JSON, on one sequence with PyTorch, following graph.proto."""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as functional

Json = dict[str, Any]

_DTYPES = {"DTYPE_F32": torch.float32, "DTYPE_F16": torch.float16, "DTYPE_BF16": torch.bfloat16}
_ACTIVATIONS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "KIND_RELU": functional.relu,
    "KIND_GELU_ERF": functional.gelu,
    "KIND_GELU_TANH": lambda x: functional.gelu(x, approximate="tanh"),
    "KIND_SWISH": functional.silu,
}


def run_graph(graph: Json, token_ids: torch.Tensor) -> torch.Tensor:
    """Returns the fp32 logits of every token."""
    values = [_source(value, token_ids) for value in graph["values"]]
    for node in graph["nodes"]:
        inputs = [values[i] for i in node["inputs"]]
        if "splitColumns" in node:
            widths = [int(graph["values"][i]["shape"][1]["factor"]) for i in node["outputs"]]
            results = inputs[0].split(widths, dim=1)
        else:
            (op,) = node.keys() - {"inputs", "outputs"}
            results = [_compute(op, node[op], inputs)]
        for i, result in zip(node["outputs"], results, strict=True):
            values[i] = result
    return values[graph["outputs"][0]]


def _source(value: Json, token_ids: torch.Tensor) -> Any:
    if "literal" in value:
        return torch.tensor(value["literal"]["values"], dtype=torch.float32)
    if "stepInput" in value:
        is_ids = value["stepInput"] == "STEP_INPUT_TOKEN_IDS"
        return token_ids if is_ids else torch.arange(len(token_ids))
    if "weight" not in value:
        return None
    weight = value["weight"]
    shape, dtype = [int(size) for size in weight["shape"]], _DTYPES[weight["dtype"]]
    with open(weight["path"], "rb") as file:
        file.seek(int(weight["offset"]))
        data = bytearray(file.read(math.prod(shape) * dtype.itemsize))
    return torch.frombuffer(data, dtype=dtype).reshape(shape).float()


def _compute(op: str, settings: Json, inputs: list[torch.Tensor]) -> torch.Tensor:
    x, *others = inputs
    match op:
        case "embed" | "gatherRows":
            return x[others[0]]
        case "norm":
            norm = functional.rms_norm if settings["kind"] == "KIND_RMS" else functional.layer_norm
            return norm(x, x.shape[1:], others[0], eps=settings["epsilon"]) + sum(others[1:])
        case "matMul":
            return x @ (others[0].T if settings["transposeB"] else others[0])
        case "add":
            return x + others[0]
        case "multiply":
            return x * others[0]
        case "activation":
            return _ACTIVATIONS[settings["kind"]](x)
        case "rotaryTable":
            angles = torch.outer(x.float(), others[0])
            return torch.cat([angles.cos(), angles.sin()], dim=1)
        case "attention":
            return _attend(settings, inputs)
    raise ValueError(f"unknown operator {op}")


def _attend(settings: Json, inputs: list[torch.Tensor]) -> torch.Tensor:
    q, k, v = (x.unflatten(1, (-1, settings["headSize"])).transpose(0, 1) for x in inputs[:3])
    if len(inputs) == 4:
        q, k = _rotate(q, inputs[3]), _rotate(k, inputs[3])
    heads = functional.scaled_dot_product_attention(
        q, k, v, is_causal=True, scale=settings["scale"], enable_gqa=True
    )
    return heads.transpose(0, 1).flatten(1)


def _rotate(x: torch.Tensor, table: torch.Tensor) -> torch.Tensor:
    (first, second), (cos, sin) = x.chunk(2, dim=-1), table.chunk(2, dim=-1)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], dim=-1)
