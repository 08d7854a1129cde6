"""An OpenAI-compatible server on loopback whose answers a test scripts."""

import asyncio
import contextlib
import json
import resource
import threading
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

Json = dict[str, Any]


class Reply:
    """The response to one request."""

    def __init__(self, request: Json, number: int, writer: asyncio.StreamWriter) -> None:
        self.request = request
        self.number = number
        self._writer = writer
        self._started = False

    def whole(self, status: int, body: Json) -> None:
        data = json.dumps(body).encode()
        self._writer.write(
            b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s" % (status, len(data), data)
        )

    def event(self, data: Json | str) -> None:
        if not self._started:
            self._writer.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
            self._started = True
        text = f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n".encode()
        self._writer.write(b"%x\r\n%s\r\n" % (len(text), text))

    def token(self) -> None:
        choice = {"delta": {"content": "a"}} if "messages" in self.request else {"text": "a"}
        self.event({"choices": [choice]})

    def finish(self, *, usage: bool = True) -> None:
        """Claims max_tokens tokens, however many events there were."""
        counts = {
            "prompt_tokens": len(self.request.get("prompt", "")),
            "completion_tokens": self.request["max_tokens"],
        }
        if usage:
            self.event({"choices": [], "usage": counts})
        self.event("[DONE]")
        self._writer.write(b"0\r\n\r\n")

    def embeddings(self, *, missing: int = 0) -> None:
        """Counts a character as a token."""
        given = self.request["input"]
        inputs = [given] if isinstance(given, str) or isinstance(given[0], int) else given
        data = [{"embedding": "AACAPw=="} for _ in inputs[missing:]]
        self.whole(200, {"data": data, "usage": {"prompt_tokens": sum(map(len, inputs))}})

    def hang_up(self) -> None:
        self._writer.close()


async def answer_at_once(reply: Reply) -> None:
    if "input" in reply.request:
        return reply.embeddings()
    reply.token()
    reply.finish()


class MockServer:
    def __init__(self) -> None:
        self.url = ""
        self.answer: Callable[[Reply], Awaitable[None]] = answer_at_once
        self.api_key: str | None = None
        # The path and the body of each request to the model.
        self.requests: list[tuple[str, Json]] = []
        self.open_requests = 0
        self.most_open_requests = 0

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with (
            contextlib.closing(writer),
            contextlib.suppress(asyncio.IncompleteReadError, ConnectionError),
        ):
            while True:
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                headers = dict(line.split(": ", 1) for line in lines)
                body = await reader.readexactly(int(headers.get("Content-Length", 0)))
                reply = Reply(json.loads(body or "{}"), len(self.requests), writer)
                if self.api_key and headers.get("Authorization") != f"Bearer {self.api_key}":
                    reply.whole(401, {"error": {"message": "wrong key"}})
                else:
                    await self._route(first.split()[1], reply)

    async def _route(self, path: str, reply: Reply) -> None:
        if path == "/v1/models":
            reply.whole(200, {"data": [{"id": "tiny", "owned_by": "mock"}]})
        elif reply.request.get("model") != "tiny":
            reply.whole(404, {"error": {"message": "no such model"}})
        else:
            self.requests.append((path, reply.request))
            self.open_requests += 1
            self.most_open_requests = max(self.most_open_requests, self.open_requests)
            await self.answer(reply)
            self.open_requests -= 1


@contextlib.contextmanager
def running_server() -> Iterator[MockServer]:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    mock = MockServer()
    ready, done = threading.Event(), threading.Event()

    async def run() -> None:
        server = await asyncio.start_server(mock.serve, "127.0.0.1", 0, backlog=4096)
        mock.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        ready.set()
        await asyncio.to_thread(done.wait)
        server.close()

    thread = threading.Thread(target=asyncio.run, args=[run()])
    thread.start()
    ready.wait()
    try:
        yield mock
    finally:
        done.set()
        thread.join()
