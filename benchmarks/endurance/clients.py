"""The soak's clients. Each returns its outcome, or raises if the server did wrong."""

import asyncio
import json
import random
import socket
import struct
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from benchmarks.endurance.questions import Question, read_answer
from tests.support import wire

KEY = "soak"
# The server is given this for headers, bodies and pauses.
SERVER_PATIENCE_SECONDS = 3
ANSWERED = "right answer"
OVERLOADED = "429, the queue is full"

_HEADERS = (f"Authorization: Bearer {KEY}", "Connection: close")
_BAD_REQUESTS = [
    (400, b"\x16\x03\x01 nonsense\r\n\r\n"),
    (401, wire.post("/v1/completions", {"prompt": "a"})),
    (404, wire.post("/v1/completions", {"prompt": "a", "model": "other"}, *_HEADERS)),
    (413, wire.head("/v1/completions", 1 << 40, *_HEADERS)),
    (431, wire.head("/v1/completions", 0, "X: " + "a" * 20000)),
    *(
        (400, wire.post("/v1/completions", body, *_HEADERS))
        for body in (
            b"[" * 5000,
            b'{"prompt": "\xff"}',
            {"prompt": [10**9]},
            {"prompt": "b" * 50000},
            {"prompt": "a", "n": -1},
            {"prompt": "a", "temperature": "hot"},
            {"prompt": "a", "response_format": {"type": "json_schema", "json_schema": 1}},
        )
    ),
]
_LARGE_ANSWER = wire.post(
    "/tokenize", {"prompt": "B" * 500_000, "return_token_strs": True}, *_HEADERS
)


def _expect(holds: bool, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


async def _read_reply(reader: asyncio.StreamReader) -> tuple[int, bytes]:
    """Checks that a refusal has a message, and a 429 says when to retry."""
    head, _, body = (await reader.read()).partition(b"\r\n\r\n")
    _expect(head.startswith(b"HTTP/1.1 "), "the connection ended with no answer")
    status = int(head.split()[1])
    if b"chunked" in head:
        # JSON holds no bare carriage return, so sizes and data take turns.
        body = b"".join(body.split(b"\r\n")[1::2])
    if status != 200:
        _expect(bool(json.loads(body)["error"]["message"]), f"a {status} with no message")
        _expect(status != 429 or b"Retry-After" in head, "a 429 with no Retry-After")
    return status, body


class Clients:
    def __init__(self, address: tuple[str, int], questions: list[Question], seed: int) -> None:
        self._address = address
        self._questions = questions
        self._rng = random.Random(seed)

    async def learn_answers(self) -> None:
        for question in self._questions:
            status, body = await self._exchange(wire.post(question.path, question.body, *_HEADERS))
            _expect(status == 200, f"{question.body} got {body!r}")
            question.answer = read_answer(body)

    def faulty(self) -> Callable[[], Awaitable[str]]:
        weights = {
            self.leave_early: 30,
            self.read_late: 15,
            self.stall_while_sending: 15,
            self.send_bad_input: 25,
            self.send_damaged_input: 15,
            self.never_read: 1,
        }
        return self._rng.choices(list(weights), list(weights.values()))[0]

    async def ask(self, pause: float = 0) -> str:
        question, request = self._draw()
        status, body = await self._exchange(request, pause)
        if status == 429:
            return OVERLOADED
        _expect(status == 200, f"a good request got {body!r}")
        _expect(read_answer(body) == question.answer, f"another answer to {question.body}")
        return ANSWERED

    async def read_late(self) -> str:
        return await self.ask(pause=self._rng.uniform(0, 2 * SERVER_PATIENCE_SECONDS))

    async def leave_early(self) -> str:
        """In mid-request, in the queue or in mid-answer, politely or with a reset."""
        request = self._draw()[1]
        async with self._connect() as (reader, writer):
            moment = self._rng.randrange(3)
            writer.write(request[: self._rng.randrange(len(request))] if moment == 0 else request)
            await (reader.read(1) if moment == 2 else asyncio.sleep(self._rng.random()))
            if self._rng.random() < 0.5:
                no_lingering = struct.pack("ii", 1, 0)
                connection = writer.get_extra_info("socket")
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_lingering)
        return "left early"

    async def stall_while_sending(self) -> str:
        request = self._draw()[1]
        status, _ = await self._exchange(request[: self._rng.randrange(1, len(request))])
        _expect(status == 408, f"half a request got {status}")
        return "408, stalled"

    async def send_bad_input(self) -> str:
        expected, request = self._rng.choice(_BAD_REQUESTS)
        status, _ = await self._exchange(request)
        _expect(status == expected, f"{request[:80]!r} got {status}")
        return "4xx, bad input"

    async def send_damaged_input(self) -> str:
        question = self._rng.choice(self._questions)
        body = bytearray(json.dumps(question.body).encode())
        for _ in range(3):
            body[self._rng.randrange(len(body))] = self._rng.randrange(256)
        status, _ = await self._exchange(wire.post(question.path, bytes(body), *_HEADERS))
        _expect(status in (200, 400, 429), f"{body!r} got {status}")
        return "answer or refusal, damaged input"

    async def never_read(self) -> str:
        async with self._connect() as (_, writer):
            writer.write(_LARGE_ANSWER)
            await asyncio.sleep(2 * SERVER_PATIENCE_SECONDS)
        return "never read"

    def _draw(self) -> tuple[Question, bytes]:
        """Half of the requests miss the prefix cache, which changes no answer."""
        question = self._rng.choice(self._questions)
        salt = self._rng.choice(["shared", str(self._rng.random())])
        return question, wire.post(question.path, {**question.body, "cache_salt": salt}, *_HEADERS)

    async def _exchange(self, request: bytes, pause: float = 0) -> tuple[int, bytes]:
        async with self._connect() as (reader, writer):
            writer.write(request)
            if pause:
                writer.transport.pause_reading()  # type: ignore[attr-defined]
                await asyncio.sleep(pause)
                writer.transport.resume_reading()  # type: ignore[attr-defined]
            return await _read_reply(reader)

    @asynccontextmanager
    async def _connect(self) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
        async with asyncio.timeout(wire.PATIENCE_SECONDS):
            reader, writer = await asyncio.open_connection(*self._address)
            try:
                yield reader, writer
            finally:
                writer.transport.abort()
