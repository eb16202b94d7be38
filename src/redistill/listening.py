"""An HTTP server, for the review page and for a run's model."""

import ipaddress
import json
import logging
import selectors
import socket
import time
from contextlib import suppress
from html import escape
from threading import Thread
from typing import Any, Self

from waitress import create_server, wasyncore
from waitress.channel import HTTPChannel
from waitress.task import ErrorTask

from redistill.errors import InputError

LOOPBACK = "127.0.0.1"
LINGER_SECONDS = 5


def listen(host: str, port: int | None, usual_port: int) -> socket.socket:
    """With no `port`, take the usual one or else any."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if port is None:
        with suppress(OSError):
            return socket.create_server((host, usual_port), family=family)
    try:
        return socket.create_server((host, port or 0), family=family)
    except (OSError, OverflowError) as error:
        if host == LOOPBACK:
            cure = f"Port {port} is taken or not allowed. Pass another --port."
        else:
            cure = f"Cannot listen on {host}: {error}. Pass another --host or --port."
        raise InputError(cure) from error


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def host_of(listener: socket.socket) -> str:
    """Return its address as a URL has it."""
    host = listener.getsockname()[0]
    return f"[{host}]" if ":" in host else str(host)


class _Refusal(ErrorTask):
    """Answers in JSON, and then lets a client finish sending, or it would never read the answer."""

    def execute(self) -> None:
        error, most = self.request.error, self.channel.adj.max_request_body_size // 2**20
        cure = f"The request is larger than {most} MiB. Send it in parts."
        body = json.dumps({"error": cure if error.code == 413 else error.body}).encode()
        self.status, self.content_length = f"{error.code} {error.reason}", len(body)
        self.response_headers.append(("Content-Type", "application/json"))
        self.set_close_on_finish()
        Thread(target=_drain, args=[self.channel.socket.dup()], daemon=True).start()
        self.write(body)


class _Channel(HTTPChannel):
    error_task_class = _Refusal


def _drain(connection: socket.socket) -> None:
    deadline = time.monotonic() + LINGER_SECONDS
    with connection, suppress(OSError), selectors.DefaultSelector() as waiting:
        waiting.register(connection, selectors.EVENT_READ)
        while time.monotonic() < deadline and waiting.select(1):
            with suppress(BlockingIOError):
                if not connection.recv(2**20):
                    return


class Server:
    """It answers at `address` until `stop`, the end of a `with` block, or the process's end."""

    def __init__(self, app: Any, listener: socket.socket, most_bytes: int, **options: Any) -> None:
        self.address = f"http://{host_of(listener)}:{listener.getsockname()[1]}/"
        # It would otherwise warn whenever more requests come together than it has threads.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._sockets: dict[int, Any] = {}
        options |= {"sockets": [listener], "max_request_body_size": most_bytes + 1}
        self._server: Any = create_server(app, self._sockets, **options)
        self._server.channel_class = _Channel
        self._thread = Thread(target=self.run, daemon=True)

    def run(self) -> None:
        """Serve in this thread, until Ctrl-C."""
        self._server.run()

    def start(self) -> Self:
        """Serve in the background."""
        self._thread.start()
        return self

    def stop(self) -> None:
        """Finish the requests under way, and close the port."""
        if self._thread.is_alive():
            self._server.task_dispatcher.shutdown()
            self._server.trigger.pull_trigger(lambda: wasyncore.close_all(self._sockets))
            self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"Serving at {self.address}"

    def _repr_html_(self) -> str:
        address = escape(self.address)
        return f'Serving at <a href="{address}" target="_blank">{address}</a>'
