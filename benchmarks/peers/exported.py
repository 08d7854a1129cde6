"""Measures exported models in Tenon, eager PyTorch and ONNX Runtime, in one run.

Each engine has a process of its own, the same float32 weights, inputs and number of
threads, and takes its turn in each round. Tenon is timed through KServe's HTTP API
with binary tensors; the others are timed in process. Every answer is first checked
against PyTorch's. Peak memory is the process's, with Python's in it for the peers.
"""

import argparse
import http.client
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import psutil

from benchmarks.peers.contest import PAUSE_SECONDS
from tests.support.server import serve

Inputs = dict[str, Any]
Run = Callable[[Inputs], Any]

MODELS = ("resnet18", "vit-base", "bert-base")
PYTORCH, CHANNELS_LAST, ONNX_RUNTIME = "PyTorch", "PyTorch, channels-last", "ONNX Runtime"
SECONDS_IN_A_TURN = 1.0


def make_inputs(name: str, batch: int) -> Inputs:
    random = np.random.default_rng(batch)
    if name == "bert-base":
        ids = random.integers(1000, 30000, (batch, 128))
        return {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    return {"pixel_values": random.standard_normal((batch, 3, 224, 224), np.float32)}


def export(name: str, folder: Path, batches: list[int]) -> None:
    """Writes the model in three forms, and PyTorch's answer for each batch size."""
    # Imported late, so that ONNX Runtime's process does not hold them.
    import torch
    import transformers as tf

    torch.manual_seed(0)
    model: Any
    if name == "resnet18":
        sizes: Any = {"depths": [2] * 4, "hidden_sizes": [64, 128, 256, 512], "num_labels": 1000}
        model = tf.ResNetForImageClassification(tf.ResNetConfig(layer_type="basic", **sizes))
    else:
        config = tf.ViTConfig() if name == "vit-base" else tf.BertConfig()
        kind: Any = tf.ViTForImageClassification if name == "vit-base" else tf.BertModel
        model = kind(config)
    model.eval().requires_grad_(False).save_pretrained(folder)

    class Images(torch.nn.Module):  # type: ignore[misc]
        def forward(self, pixel_values: Any) -> Any:
            return self.get_submodule("model")(pixel_values)[0]

    class Text(torch.nn.Module):  # type: ignore[misc]
        def forward(self, input_ids: Any, attention_mask: Any) -> Any:
            return self.get_submodule("model")(input_ids, attention_mask)[1]

    module = (Text() if name == "bert-base" else Images()).eval()
    module.model = model
    for batch in batches:
        answer = module(*map(torch.from_numpy, make_inputs(name, batch).values()))
        np.save(folder / f"{batch}.npy", answer.numpy())
    inputs = make_inputs(name, 2)
    example = tuple(map(torch.from_numpy, inputs.values()))
    rows = torch.export.Dim("batch", min=1, max=max(2, *batches))
    program = torch.export.export(module, example, dynamic_shapes=[{0: rows}] * len(example))
    torch.export.save(program, folder / "model.pt2")
    # This step needs the onnx package only to add custom functions, and there are none.
    step = "torch.onnx._internal.torchscript_exporter.onnx_proto_utils._add_onnxscript_fn"
    with mock.patch(step, lambda serialized, _: serialized):
        torch.onnx.export(
            module,
            example,
            folder / "model.onnx",
            input_names=list(inputs),
            dynamic_axes={key: {0: "batch"} for key in inputs},
            dynamo=False,
        )


def load_peer(engine: str, folder: Path, threads: int) -> Run:
    if engine == ONNX_RUNTIME:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(folder / "model.onnx", options)
        return lambda inputs: session.run(None, inputs)[0]

    import torch
    import transformers as tf

    torch.set_num_threads(threads)
    architecture = json.loads((folder / "config.json").read_text())["architectures"][0]
    model = getattr(tf, architecture).from_pretrained(folder)
    if engine == CHANNELS_LAST:
        model = model.to(memory_format=torch.channels_last)

    def run(inputs: Inputs) -> Any:
        with torch.inference_mode():
            return model(**{key: torch.from_numpy(v) for key, v in inputs.items()})[-1].numpy()

    return run


@dataclass
class Timer:
    """Times an engine that works in the process `pid`."""

    run: Run
    pid: int
    settings: argparse.Namespace

    def now(self) -> float:
        if self.settings.cpu_time:
            return float(sum(psutil.Process(self.pid).cpu_times()[:2]))
        return time.perf_counter()

    def seconds(self, name: str, folder: Path, batch: int) -> float:
        inputs, expected = make_inputs(name, batch), np.load(folder / f"{batch}.npy")
        error = np.abs(self.run(inputs).ravel() - expected.ravel()).max() / np.abs(expected).max()
        if not error <= 1e-4:
            raise RuntimeError(f"the answer has a relative error of {error}")
        start, runs = self.now(), 0
        while (elapsed := self.now() - start) < SECONDS_IN_A_TURN:
            self.run(inputs)
            runs += 1
        return elapsed / runs


# A process, and what gives its seconds for one batch of some size.
Engine = tuple[int, Callable[[int], float]]


@contextmanager
def start_tenon(name: str, folder: Path, settings: argparse.Namespace) -> Iterator[Engine]:
    flags = ("--device=cpu", f"--threads={settings.threads}", "--served-model-name=model")
    with serve(folder / "model.pt2", *flags) as server:

        def run(inputs: Inputs) -> Any:
            described = [
                {
                    "name": key,
                    "shape": value.shape,
                    "datatype": "FP32" if value.dtype == np.float32 else "INT64",
                    "parameters": {"binary_data_size": value.nbytes},
                }
                for key, value in inputs.items()
            ]
            head = json.dumps({"inputs": described, "parameters": {"binary_data_output": True}})
            body = b"".join([head.encode(), *(value.tobytes() for value in inputs.values())])
            length = "Inference-Header-Content-Length"
            connection.request("POST", "/v2/models/model/infer", body, {length: str(len(head))})
            response = connection.getresponse()
            data = response.read()
            if response.status != 200:
                raise RuntimeError(f"HTTP {response.status}: {data!r}")
            return np.frombuffer(data[int(response.headers[length]) :], np.float32)

        def seconds(batch: int) -> float:
            # The server hangs up on a connection that waits through the others' turns.
            connection.close()
            return Timer(run, pid, settings).seconds(name, folder, batch)

        connection = http.client.HTTPConnection(server.url.removeprefix("http://"))
        pid = server.processes["tenon"].popen.pid
        yield pid, seconds


@contextmanager
def start_peer(engine: str, name: str, folder: Path) -> Iterator[Engine]:
    command = [sys.executable, *sys.argv, "--peer", engine, name, str(folder)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peer:

        def seconds(batch: int) -> float:
            assert peer.stdout is not None
            print(batch, file=peer.stdin, flush=True)
            return float(peer.stdout.readline())

        # So that its start does not slow another's turn.
        seconds(0)
        yield peer.pid, seconds


def be_peer(engine: str, name: str, folder: Path, settings: argparse.Namespace) -> None:
    timer = Timer(load_peer(engine, folder, settings.threads), psutil.Process().pid, settings)
    for batch in map(int, sys.stdin):
        print(timer.seconds(name, folder, batch) if batch else 0, flush=True)


def peak_mebibytes(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def compare(name: str, folder: Path, settings: argparse.Namespace) -> None:
    peers = [PYTORCH, ONNX_RUNTIME, *([CHANNELS_LAST] if name == "resnet18" else [])]
    times: dict[tuple[str, int], list[float]] = defaultdict(list)
    with ExitStack() as stack:
        engines = {"Tenon": stack.enter_context(start_tenon(name, folder, settings))}
        engines |= {peer: stack.enter_context(start_peer(peer, name, folder)) for peer in peers}
        for batch in settings.batches * settings.rounds:
            for engine, (_, seconds) in engines.items():
                times[engine, batch].append(1000 * seconds(batch))
                time.sleep(PAUSE_SECONDS)
        for engine, (pid, _) in engines.items():
            cells = [name, engine, f"{peak_mebibytes(pid):.0f}"]
            for batch in settings.batches:
                own = times[engine, batch]
                ratio = statistics.median(own) / statistics.median(times["Tenon", batch])
                spread = f"({min(own):.1f} to {max(own):.1f})"
                cells += [f"{statistics.median(own):.1f} {spread}", f"{ratio:.2f}"]
            print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--batches", nargs="+", type=int, choices=range(1, 65), default=[1, 8])
    parser.add_argument("--threads", type=int, default=len(psutil.Process().cpu_affinity()))
    parser.add_argument("--rounds", type=int, choices=range(1, 100), metavar="N", default=5)
    parser.add_argument(
        "--cpu-time", action="store_true", help="for a busy machine; use it with --threads 1"
    )
    parser.add_argument("--peer", nargs=3, help=argparse.SUPPRESS)
    settings = parser.parse_args()
    if settings.peer:
        engine, name, folder = settings.peer
        be_peer(engine, name, Path(folder), settings)
        return
    columns = "".join(f" Batch {b}, ms (range) | Over Tenon's |" for b in settings.batches)
    print(f"Threads: {settings.threads}\n\n| Model | Engine | Peak memory, MiB |{columns}")
    print("| --- | --- | --: |" + " --: | --: |" * len(settings.batches))
    for name in settings.models:
        with tempfile.TemporaryDirectory() as scratch:
            export(name, Path(scratch), settings.batches)
            compare(name, Path(scratch), settings)


if __name__ == "__main__":
    main()
