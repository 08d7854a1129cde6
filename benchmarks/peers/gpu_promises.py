"""Puts a running Tenon to the test on what it promises of bits and of memory."""

import random
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tests.support.answers import ask, ask_at_once
from tests.support.server import Server


def _requests(count: int, vocabulary: int, longest: int) -> list[dict[str, Any]]:
    """Greedy and sampled ones, of many lengths, so that the batch keeps changing."""
    draw = random.Random(0)
    return [
        {
            "prompt": draw.choices(range(vocabulary), k=draw.randint(1, longest)),
            "max_tokens": draw.randint(8, 64),
            "temperature": index % 2,
            "top_p": 0.9,
            "seed": index,
        }
        for index in range(count)
    ]


def changed_answers(server: Server, others: int, vocabulary: int, longest: int) -> tuple[int, int]:
    """Asks some requests alone, from the cache, and among others, which cuts their prompts anew.

    Returns how many of the later answers differ in any bit from the first, and of how many.
    """
    requests = _requests(others + 1, vocabulary, longest)
    watched = range(1, len(requests), len(requests) // 8 | 1)
    alone = [ask(server, **requests[index]) for index in watched]
    cached = [ask(server, **requests[index]) for index in watched]
    if not any(answer.cached_tokens for answer in cached):
        raise RuntimeError("no repeated prompt hit the prefix cache")
    crowd = ask_at_once(server, [r | {"cache_salt": "crowd"} for r in requests], len(requests))
    later = cached + [crowd[index] for index in watched]
    return sum(a != b for a, b in zip(alone * 2, later, strict=True)), len(later)


def use_every_kernel(server: Server, count: int, vocabulary: int, longest: int) -> None:
    """Raises unless `count` varied requests at once all get their tokens."""

    def check(fields: dict[str, Any]) -> None:
        answer = ask(server, **fields, frequency_penalty=fields["seed"] % 3 / 2)
        if len(answer.tokens) != fields["max_tokens"]:
            raise RuntimeError(f"asked for {fields['max_tokens']} tokens, got {len(answer.tokens)}")

    with ThreadPoolExecutor(count) as pool:
        list(pool.map(check, _requests(count, vocabulary, longest)))
