"""Measures what dynamic batching gains: single-row clients on an MLP, with it and without."""

import argparse
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
import tritonclient.grpc as triton

from tests.support.exported_models import Example
from tests.support.server import Server, serve

SECONDS_IN_A_TURN = 2.0


def requests_per_second(server: Server, mlp: Example, clients: int) -> float:
    client = triton.InferenceServerClient(
        server.grpc_address(), channel_args=[("grpc.enable_http_proxy", 0)]
    )
    rows = [mlp.inputs(1) for _ in range(clients)]
    answers = [mlp.run(row)[0].numpy() for row in rows]

    def send_until_the_end(number: int) -> int:
        row = rows[number]["input"].numpy()
        tensor = triton.InferInput("input", row.shape, "FP32").set_data_from_numpy(row)
        count = 0
        while count == 0 or time.perf_counter() < start + SECONDS_IN_A_TURN:
            result = client.infer("model", [tensor])
            count += 1
        np.testing.assert_allclose(result.as_numpy("output"), answers[number], atol=1e-5)
        return count

    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        total = sum(pool.map(send_until_the_end, range(clients)))
    return total / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--widths", nargs="+", type=int, default=[1024, 4096, 4096, 1000])
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=3)
    settings = parser.parse_args()
    torch.set_num_threads(1)
    layers = [
        layer
        for widths in pairwise(settings.widths)
        for layer in (torch.nn.Linear(*widths), torch.nn.ReLU())
    ]
    mlp = Example(
        torch.nn.Sequential(*layers[:-1]).eval(),
        lambda rows: {"input": torch.randn(rows, settings.widths[0])},
    )
    with tempfile.TemporaryDirectory() as folder:
        archive = mlp.save(Path(folder) / "model.pt2")
        with (
            serve(archive, "--grpc-port=0") as batched,
            serve(archive, "--grpc-port=0", "--max-batch-size=1") as unbatched,
        ):
            rounds = [
                [requests_per_second(s, mlp, settings.clients) for s in (batched, unbatched)]
                for _ in range(settings.rounds)
            ]
    for name, rates in zip(("batched", "unbatched"), zip(*rounds, strict=True), strict=True):
        median = statistics.median(rates)
        print(f"{name}: {median:.0f} requests/s ({min(rates):.0f} to {max(rates):.0f})")


if __name__ == "__main__":
    main()
