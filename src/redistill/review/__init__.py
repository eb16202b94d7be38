"""The local page on which a person checks rows."""

from redistill.review.server import Server
from redistill.review.session import Session

__all__ = ["Server", "Session"]
