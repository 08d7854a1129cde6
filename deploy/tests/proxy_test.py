"""Restarts two replicas in turn behind nginx, with deploy/nginx.conf, under load."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from deploy.tests.programs import PROGRAMS, free_ports, wait_until
from tests.support import checkpoints
from tests.support.server import ROOT, TENON, Process, Server

CLIENTS = 8
RESTARTS = 6
REQUEST = {"max_tokens": 300, "temperature": 0, "ignore_eos": True, "return_token_ids": True}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return checkpoints.write_llama("tiny", tmp_path_factory.mktemp("model"))


@contextmanager
def nginx(folder, ports):
    """`ports` take the places of 8000, 8001 and 8002."""
    shipped = (ROOT / "deploy/nginx.conf").read_text()
    for offset, port in enumerate(ports):
        shipped = shipped.replace(f"127.0.0.1:{8000 + offset}", f"127.0.0.1:{port}")
    kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    http = f"http {{ access_log off; {temporary} {shipped} }}"
    user = f"user {folder.owner()} {folder.group()};"
    (folder / "nginx.conf").write_text(f"daemon off; {user} pid {folder}/pid; events {{}} {http}")
    with Process(PROGRAMS / "nginx", "-e", "stderr", "-c", folder / "nginx.conf") as process:
        proxy = Server(f"http://127.0.0.1:{ports[0]}", "tiny", {})
        wait_until(lambda: proxy.request("/health")[0] == 200, process)
        yield proxy


def tokens_of(server, client):
    """Every other client streams."""
    fields = {"prompt": [1, 2, 3 + client], **REQUEST}
    chunks = server.stream(**fields) if client % 2 else [server.complete(**fields)]
    return [token for chunk in chunks for token in chunk["choices"][0]["token_ids"]]


def test_no_request_fails_while_replicas_restart_in_turn(model, tmp_path):
    ports = free_ports(3)
    with ExitStack() as stack:

        def start(port):
            flags = [f"--port={port}", "--served-model-name=tiny", "--device=cpu", "--threads=1"]
            process = stack.enter_context(Process(TENON, "serve", model, *flags))
            return Server(process.wait_for(r"^Serving .* at (\S+)"), "tiny", {"tenon": process})

        replicas = [start(port) for port in ports[1:]]
        expected = [tokens_of(replicas[0], client) for client in range(CLIENTS)]
        proxy = stack.enter_context(nginx(tmp_path, ports))
        assert proxy.request("/metrics")[0] == 404
        done = threading.Event()

        def send(client):
            answered = 0
            while not done.is_set():
                assert tokens_of(proxy, client) == expected[client]
                answered += 1
            return answered

        pool = stack.enter_context(ThreadPoolExecutor(CLIENTS))
        stack.callback(done.set)
        clients = [pool.submit(send, client) for client in range(CLIENTS)]

        def restart(index):
            replica = replicas[index]
            process = replica.processes["tenon"]

            def is_busy():
                for client in filter(lambda client: client.done(), clients):
                    client.result()
                return replica.metric("tenon_sequences_running") > 0

            wait_until(is_busy, process)
            process.popen.terminate()
            assert process.wait() == 0
            replicas[index] = start(ports[1 + index])

        for turn in range(RESTARTS):
            restart(turn % 2)
        done.set()
        answered = [client.result() for client in clients]
    print(f"{sum(answered)} requests over {RESTARTS} restarts")
    assert min(answered) > 0
