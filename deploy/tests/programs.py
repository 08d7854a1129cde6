"""Runs the programs of tools/env/deploy.txt."""

import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import yaml

from tests.support.server import ROOT, Process

PROGRAMS = ROOT.parent / "deploy"
CHART = ROOT / "deploy/chart"
REQUIRED_VALUES = {"model": "org/name", "image": {"repository": "tenon"}}


def free_ports(count: int) -> list[int]:
    """For programs that cannot choose their own, or that must keep one over a restart."""
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def wait_until(condition: Callable[[], object], process: Process) -> None:
    """Waits for `process` to bring the condition about. A failure to connect counts as false."""
    deadline = time.monotonic() + 180
    while process.popen.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):
            if condition():
                return
        time.sleep(0.1)
    raise RuntimeError(f"waited in vain for {process.popen.args!r}:\n{''.join(process.log[-30:])}")


def helm(*arguments: str | Path, values: dict[str, Any], kubeconfig: str = "/dev/null") -> str:
    """Knows of no cluster but that of `kubeconfig`. Raises ValueError with Helm's message."""
    with tempfile.TemporaryDirectory() as home:
        result = subprocess.run(
            [PROGRAMS / "helm", *arguments, "--values=-"],
            input=json.dumps(values),
            env={"HOME": home, "KUBECONFIG": kubeconfig},
            capture_output=True,
            text=True,
        )
    if result.returncode != 0:
        raise ValueError(result.stdout + result.stderr)
    return result.stdout


def render(values: dict[str, Any], namespace: str = "default") -> dict[str, Any]:
    """Returns the objects of a release named "chat", by kind."""
    text = helm("template", "chat", CHART, "-n", namespace, values=REQUIRED_VALUES | values)
    return {each["kind"]: each for each in yaml.safe_load_all(text) if each}
