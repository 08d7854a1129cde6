"""Starts the peers that are servers, on loopback."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from benchmarks.peers import installation
from benchmarks.peers.contest import Contest
from tests.support.server import TIMEOUT_SECONDS, Process, Server

# Of any one request to a peer.
MAX_TOKENS = 768


@contextmanager
def _serve(name: str, model: Path, *command: str | Path) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # Only standard error is kept, and standard output is for the table.
    redirect = ("sh", "-c", 'exec "$@" >&2', "sh")
    with Process(*redirect, *command, "--host", "127.0.0.1", "--port", str(port)) as process:
        server = Server(f"http://127.0.0.1:{port}", str(model), {name: process})
        start = time.monotonic()
        while process.popen.poll() is None:
            with suppress(OSError):
                if server.request("/health")[0] == 200:
                    break
            waited = time.monotonic() - start
            if waited > TIMEOUT_SECONDS:
                raise TimeoutError(f"not ready after {TIMEOUT_SECONDS} s")
            # Often enough to time a launch to within 2 %.
            time.sleep(max(0.002, waited / 50))
        else:
            status = process.wait()
            raise RuntimeError("".join([f"exited with {status}\n", *process.log[-40:]]))
        yield server


def serve_llama_cpp(
    contest: Contest, model: Path, dtype: str, *flags: str
) -> AbstractContextManager[Server]:
    program = contest.llama_server or installation.llama_server()
    weights = installation.gguf(model, dtype)
    common = ["--threads", str(contest.threads), "--fit", "off", "--no-warmup", "--cache-ram", "0"]
    return _serve("llama.cpp", model, program, "--model", weights, "--offline", *common, *flags)


def serve_vllm(contest: Contest, model: Path, requests: int) -> AbstractContextManager[Server]:
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[: contest.threads]))
    settings = [f"VLLM_CPU_OMP_THREADS_BIND={cores}", "VLLM_CPU_KVCACHE_SPACE=1"]
    settings += ["VLLM_NO_USAGE_STATS=1", "VLLM_HOST_IP=127.0.0.1", "GLOO_SOCKET_IFNAME=lo"]
    flags = [f"--max-model-len={MAX_TOKENS}", f"--max-num-seqs={requests}", "--enforce-eager"]
    # `vllm serve` looks for a package of that name, and fails.
    module = ("-m", "vllm.entrypoints.openai.api_server", "--model")
    return _serve(
        "vllm", model, "env", *settings, installation.vllm_python(), *module, model, *flags
    )
