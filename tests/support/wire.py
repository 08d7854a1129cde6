"""HTTP on a bare socket, for requests that no client library would send."""

import http.client
import json
import socket
from typing import Any
from urllib.parse import urlsplit

from tests.support.server import Server

PATIENCE_SECONDS = 120


def address(server: Server) -> tuple[str, int]:
    return "127.0.0.1", urlsplit(server.url).port or 0


def connect(server: Server) -> socket.socket:
    return socket.create_connection(address(server), PATIENCE_SECONDS)


def head(path: str, length: int, *headers: str) -> bytes:
    lines = [f"POST {path} HTTP/1.1", f"Content-Length: {length}", *headers]
    return ("\r\n".join(lines) + "\r\n\r\n").encode()


def post(path: str, body: Any, *headers: str) -> bytes:
    """A whole request. A body that is not bytes becomes JSON."""
    data = body if isinstance(body, bytes) else json.dumps(body, separators=(",", ":")).encode()
    return head(path, len(data), *headers) + data


def read_head(connection: socket.socket) -> http.client.HTTPResponse:
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response


def read_reply(connection: socket.socket) -> tuple[int, str]:
    with read_head(connection) as response:
        return response.status, response.read().decode()


def exchange(server: Server, request: bytes) -> tuple[int, str]:
    with connect(server) as connection:
        connection.sendall(request)
        return read_reply(connection)
