"""Puts 200 schemas to a real model at temperature 1. It takes minutes, so it is run by hand."""

import collections
import json
from concurrent.futures import ThreadPoolExecutor

from tests.support.schemas import faults, varied_schemas
from tests.support.server import serve

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def outcome(server, seed, schema):
    body = {
        "messages": [{"role": "user", "content": "Give a short example in JSON."}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "x", "schema": schema}},
        "temperature": 1,
        "max_tokens": 250,
        "seed": seed,
    }
    status, text = server.request("/v1/chat/completions", json.dumps(body).encode())
    if status != 200:
        print(f"Refused: {text} for {schema}")
        return "refused"
    choice = json.loads(text)["choices"][0]
    if choice["finish_reason"] != "stop":
        return "cut off"
    if found := faults(choice["message"]["content"], schema):
        print(f"Invalid: {found} in {choice} for {schema}")
        return "invalid"
    return "valid"


def test_every_reply_that_stops_is_valid():
    schemas = varied_schemas()
    with serve(MODEL, "--device=cpu") as server, ThreadPoolExecutor(32) as pool:
        replies = pool.map(lambda case: outcome(server, *case), enumerate(schemas))
        outcomes = collections.Counter(replies)
    print(dict(outcomes))
    assert outcomes["invalid"] == outcomes["refused"] == 0
    assert outcomes["valid"] >= 0.9 * len(schemas)
