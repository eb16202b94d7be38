"""Serving the page to this machine alone."""

import logging
import socket
from contextlib import suppress

from waitress import create_server

from redistill.errors import InputError
from redistill.review.app import create_app
from redistill.review.session import Session

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8765  # The same each time, so that a tab left open works after a restart.


class Server:
    def __init__(self, session: Session, port: int | None = None) -> None:
        listener = _listen(port)
        self.address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
        # It would otherwise warn each time that a row's pictures are fetched together.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._server = create_server(create_app(session), sockets=[listener], threads=6)

    def run(self) -> None:
        """Serve until Ctrl-C."""
        self._server.run()


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((LOOPBACK, USUAL_PORT))
    try:
        return socket.create_server((LOOPBACK, port or 0))
    except OSError as error:
        raise InputError(f"Port {port} is taken or not allowed. Pass another --port.") from error
