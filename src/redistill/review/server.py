"""Serving the page to this machine alone."""

from redistill import listening
from redistill.review.app import create_app
from redistill.review.session import Session

USUAL_PORT = 8765  # The same each time, so that a tab left open works after a restart.


class Server(listening.Server):
    def __init__(self, session: Session, port: int | None = None) -> None:
        listener = listening.listen(listening.LOOPBACK, port, USUAL_PORT)
        super().__init__(create_app(session), listener, threads=6)
