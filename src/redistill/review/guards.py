"""Keeping out the other pages in the user's browser, which can reach a local port too."""

import re

from flask import Response, abort, request

# Any port, since a tunnel may forward another.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def refuse_strangers() -> None:
    host = request.headers.get("Host", "")
    # A site can point its own name at this machine, and would then count as the same origin.
    if not _OWN_HOST.fullmatch(host):
        abort(403, "This page answers only as 127.0.0.1 or localhost.")
    is_link = request.path == "/" and request.headers.get("Sec-Fetch-Mode") == "navigate"
    is_foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    if request.headers.get("Origin", f"http://{host}") != f"http://{host}" or (
        is_foreign and not is_link
    ):
        abort(403, "Requests from other sites are refused.")
    # A form can post across sites without the browser asking first, but never as JSON.
    if request.method == "POST" and not request.is_json:
        abort(415, "Send JSON.")


def protect(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response
