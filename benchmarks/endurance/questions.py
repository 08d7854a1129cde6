"""Well-formed requests whose answers do not depend on the load, and a way to compare those."""

import json
import random
import string
from dataclasses import dataclass
from typing import Any

_SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string", "maxLength": 6}, "rain": {"type": "boolean"}},
    "required": ["city", "rain"],
    "additionalProperties": False,
}
_CHAT_FIELDS: list[dict[str, Any]] = [
    {},
    {"response_format": {"type": "json_schema", "json_schema": {"name": "s", "schema": _SCHEMA}}},
    {
        "tools": [{"type": "function", "function": {"name": "weather", "parameters": _SCHEMA}}],
        "tool_choice": "required",
    },
]
_TEXT_FIELDS: list[dict[str, Any]] = [
    {},
    {"n": 2, "top_p": 0.9},
    {"logprobs": 2},
    {"stop": ["a", " q"], "repetition_penalty": 1.2},
    {"temperature": 0},
]


@dataclass
class Question:
    path: str
    body: dict[str, Any]
    # From an idle server.
    answer: Any = None


def make_questions(rng: random.Random) -> list[Question]:
    def text() -> str:
        return "".join(rng.choices(string.ascii_lowercase + " " * 6, k=rng.randint(4, 200)))

    questions = []
    for stream in (False, True) * 3:
        for fields in _TEXT_FIELDS + _CHAT_FIELDS:
            body = {"seed": rng.randrange(999), "max_tokens": rng.randint(8, 64), "stream": stream}
            if any(fields is chat for chat in _CHAT_FIELDS):
                body_of_chat = {**body, **fields, "messages": [{"role": "user", "content": text()}]}
                questions.append(Question("/v1/chat/completions", body_of_chat))
            else:
                questions.append(Question("/v1/completions", {**body, **fields, "prompt": text()}))
    return questions


def read_answer(body: bytes) -> list[Any]:
    """The choices of a response or a stream, without what differs between two runs.

    Raises ValueError or KeyError if it is cut short or holds an error.
    """

    def without_id(members: dict[str, Any]) -> dict[str, Any]:
        members.pop("id", None)
        return members

    texts = [body]
    if body.startswith(b"data: "):
        *texts, done, _ = (event.removeprefix(b"data: ") for event in body.split(b"\n\n"))
        if done != b"[DONE]":
            raise ValueError("the stream has no end")
    chunks = json.loads(b"[" + b",".join(texts) + b"]", object_hook=without_id)
    return sorted((c for chunk in chunks for c in chunk["choices"]), key=lambda c: c["index"])
