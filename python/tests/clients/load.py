"""Start the gunicorn command in the arguments, load both its workers, and stop it.

Each worker gets six requests on three connections. This prints their answers.
"""

import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection


def get(connection: HTTPConnection, path: str) -> str:
    """Return the body of a request, which must succeed."""
    connection.request("GET", path)
    response = connection.getresponse()
    assert response.status == 200, response.reason
    return response.read().decode()


def connect(port: int) -> list[HTTPConnection]:
    """Return three connections to each worker. Either may accept a new one, so this takes some tries."""
    workers: dict[str, list[HTTPConnection]] = {}
    deadline = time.monotonic() + 60
    while sum(map(len, workers.values())) < 6:
        assert time.monotonic() < deadline, "one worker takes every connection"
        connection = HTTPConnection("127.0.0.1", port, timeout=30)
        if len(kept := workers.setdefault(get(connection, "/worker"), [])) < 3:
            kept.append(connection)
        else:
            connection.close()
    return [connection for kept in workers.values() for connection in kept]


def ask(connection: HTTPConnection, client: int) -> str:
    """Return the answers to one client's two requests."""
    with closing(connection):
        return "\n".join(get(connection, f"/{request}") for request in (client, client + 6))


if __name__ == "__main__":
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, fd = listener.getsockname()[1], listener.fileno()
        server = subprocess.Popen([*sys.argv[1:], f"--bind=fd://{fd}"], pass_fds=[fd])
    try:
        with ThreadPoolExecutor(6) as threads:
            print(*threads.map(ask, connect(port), range(6)), sep="\n")
    finally:
        server.terminate()
        server.wait()
    sys.exit(server.returncode)
