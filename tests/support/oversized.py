"""Requests just past each default limit, and a cap on a server's memory."""

import resource
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import psutil

from tests.support import wire
from tests.support.server import Server

MIB = 1 << 20
# What a server may map beyond its size at rest: six times the largest body.
MEMORY_ALLOWANCE = 384 * MIB
_NEARLY_A_BODY = 64 * MIB - 100


@dataclass(frozen=True)
class Case:
    request: Callable[[], bytes]
    status: int
    message: str


def cap_memory(server: Server) -> None:
    """From now on, an allocation past the allowance fails."""
    pid = server.processes["tenon"].popen.pid
    cap = psutil.Process(pid).memory_info().data + MEMORY_ALLOWANCE
    resource.prlimit(pid, resource.RLIMIT_DATA, (cap, cap))


def _complete(**fields: Any) -> bytes:
    return wire.post("/v1/completions", {"prompt": "a", **fields})


def _with_member(json: bytes) -> bytes:
    return wire.post("/v1/completions", b'{"prompt":"a","x":' + json + b"}")


def _endless_chunks() -> bytes:
    chunk = b"100000\r\n" + b" " * MIB + b"\r\n"
    return b"POST /tokenize HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" + chunk * 65


def _chat(content: str) -> bytes:
    return wire.post("/v1/chat/completions", {"messages": [{"role": "user", "content": content}]})


CASES = {
    "stated body": Case(lambda: wire.head("/tokenize", 64 * MIB + 1), 413, "67108864 bytes"),
    "chunked body": Case(_endless_chunks, 413, "67108864 bytes"),
    "headers": Case(lambda: wire.head("/tokenize", 0, "X: " + "a" * 16384), 431, "16384 bytes"),
    "JSON depth": Case(lambda: _with_member(b"[" * 100 + b"]" * 100), 400, "100 levels"),
    "a body of brackets": Case(lambda: _with_member(b"[" * _NEARLY_A_BODY), 400, "100 levels"),
    "JSON values": Case(lambda: _with_member(b"[" + b"0," * 10**7 + b"0]"), 400, "10000000"),
    "JSON containers": Case(lambda: _with_member(b"[" + b"[]," * 10**6 + b"0]"), 400, "1000000"),
    "inputs": Case(lambda: _complete(prompt=["a"] * 2049), 400, "2048"),
    "n": Case(lambda: _complete(n=129), 400, "128"),
    "stop strings": Case(lambda: _complete(stop=["b"] * 65), 400, "64"),
    "a stop string": Case(lambda: _complete(stop="b" * 4097), 400, "4096"),
    "prompt tokens": Case(lambda: _complete(prompt=[[3] * 8000] * 9, n=128), 400, "8388608"),
    "context": Case(lambda: _complete(prompt=" " * 8 * MIB), 400, "context of 8192"),
    "a prompt of one word": Case(
        lambda: _complete(prompt="a" * _NEARLY_A_BODY), 400, "8388608 bytes"
    ),
    "one word to tokenize": Case(
        lambda: wire.post("/tokenize", {"prompt": "a" * _NEARLY_A_BODY}), 400, "8388608 bytes"
    ),
    "a message": Case(lambda: _chat("a" * 8 * MIB), 400, "8388608 bytes"),
}
