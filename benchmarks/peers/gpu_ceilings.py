"""Measures a device's ceilings with PyTorch, on random data."""

import statistics
import time
from collections.abc import Callable
from contextlib import nullcontext

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from benchmarks.peers.gpu_host import Host
from benchmarks.peers.gpu_work import Attention


def _dtype(host: Host) -> torch.dtype:
    """What Tenon computes in there."""
    return torch.bfloat16 if host.is_gpu else torch.float32


def _seconds(host: Host, call: Callable[[], object]) -> float:
    """The median time of a call. A GPU gets many in a row, to hide the wait for the last."""
    calls = 30 if host.is_gpu else 1

    def sample() -> float:
        host.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        host.synchronize()
        return (time.perf_counter() - start) / calls

    sample()
    return statistics.median(sample() for _ in range(5))


def copy_bandwidth(host: Host, size: int) -> float:
    """In bytes a second, read and written."""
    source = torch.rand(size // 4, device=host.device)
    target = torch.empty_like(source)
    return 2 * size / _seconds(host, lambda: target.copy_(source))


def matmul_flops(host: Host, size: int) -> float:
    a, b, product = torch.randn(3, size, size, device=host.device, dtype=_dtype(host))
    return 2 * size**3 / _seconds(host, lambda: torch.mm(a, b.T, out=product))


def attention_seconds(host: Host, shape: Attention) -> float:
    """With cuDNN on a GPU, where it raises if cuDNN has no kernel. Keys are not paged."""

    def operand(heads: int, tokens: int) -> torch.Tensor:
        size = (shape.sequences, heads, tokens, shape.head_size)
        return torch.randn(size, device=host.device, dtype=_dtype(host))

    queries = operand(shape.heads, shape.fresh)
    keys, values = (operand(shape.kv_heads, shape.context) for _ in range(2))
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION) if host.is_gpu else nullcontext():
        return _seconds(
            host,
            lambda: scaled_dot_product_attention(
                queries, keys, values, is_causal=shape.fresh > 1, enable_gqa=True
            ),
        )
