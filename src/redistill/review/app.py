"""The page's requests. Rows are named by number and content, and never by a path."""

import mimetypes
import re
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from flask import Flask, Response, abort, request, send_file
from werkzeug.exceptions import HTTPException

from redistill.checks.decisions import PICKED
from redistill.errors import InputError
from redistill.report.page import SCRIPT_SOURCE
from redistill.report.pictures import SmallPicture
from redistill.review.filters import Filters
from redistill.review.journal import Answer
from redistill.review.session import FIX, MOST_SELECTED, TEACH, OvertakenError, Session, Who
from redistill.runs.manifest import REPORT

LONGEST_REQUEST, LONGEST_NAME = 2**22, 80
LARGE_SIDE, SMALL_SIDE, LOSSLESS_SIDE = 1400, 240, 128
_REPORT_POLICY = (
    f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src {SCRIPT_SOURCE}; "
    "frame-ancestors 'none'"
)
_TOO_DEEP = "The request is nested too deeply."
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


def create_app(session: Session) -> Flask:
    # Some Windows registries call scripts plain text, which a browser then will not run.
    mimetypes.add_type("text/javascript", ".js")
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = LONGEST_REQUEST
    app.before_request(refuse_strangers)
    app.after_request(protect)
    app.register_error_handler(
        HTTPException, lambda error: ({"error": error.description}, error.code)
    )
    app.register_error_handler(InputError, lambda error: ({"error": str(error)}, 400))
    app.register_error_handler(RecursionError, lambda _: ({"error": _TOO_DEEP}, 400))
    app.register_error_handler(OSError, lambda error: ({"error": f"{error}."}, 500))
    _add_pages(app, session)
    _add_views(app, session)
    _add_actions(app, session)
    return app


def _add_pages(app: Flask, session: Session) -> None:
    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/report")
    def report() -> Response:
        content = (session.folder / REPORT).read_bytes()
        return Response(content, headers={"Content-Security-Policy": _REPORT_POLICY})

    @app.get("/exports/<name>")
    def download(name: str) -> Response:
        file, saved_as = session.exports.download(name) or abort(404)
        return send_file(file, as_attachment=True, download_name=saved_as)

    @app.get("/pictures/<name>/<int:number>")
    def picture(name: str, number: int) -> Response:
        """Send pixels and not the file, so that nothing but a picture can ever be served."""
        side = SMALL_SIDE if "small" in request.args else LARGE_SIDE
        try:
            small = SmallPicture.of(session.cards.picture(name, number), side, LOSSLESS_SIDE, 92)
        except (InputError, IndexError):
            small = None
        return Response(small.content, mimetype=small.mimetype) if small else abort(404)


def _add_views(app: Flask, session: Session) -> None:
    @app.get("/api/overview")
    def overview() -> dict[str, Any]:
        return session.overview(_who(session).reviewer)

    @app.get("/api/facets")
    def facets() -> dict[str, Any]:
        return session.facets()

    @app.get("/api/list")
    def rows() -> dict[str, Any]:
        page = session.page(Filters.of(request.args), request.args.get("offset", 0, int))
        return {"page": page, **session.overview(_who(session).reviewer)}

    @app.get("/api/selection")
    def selection() -> dict[str, Any]:
        return {"rows": session.selection(Filters.of(request.args))}

    @app.get("/api/history")
    def history() -> dict[str, Any]:
        return {
            "page": session.history(request.args.get("offset", 0, int)),
            **session.overview(_who(session).reviewer),
        }

    @app.get("/api/rows/<name>")
    def row(name: str) -> dict[str, Any]:
        return {"card": session.card(name), **session.overview(_who(session).reviewer)}

    @app.get("/api/rows/<name>/similar")
    def similar(name: str) -> dict[str, Any]:
        return {"similar": session.similar(name)}


def _add_actions(app: Flask, session: Session) -> None:
    def question(mode: str, filters: Filters) -> dict[str, Any]:
        card = (
            session.next_card(mode or TEACH, filters, _who(session))
            if mode in ("", TEACH, FIX)
            else None
        )
        return {"card": card, **session.overview(_who(session).reviewer)}

    @app.post("/api/next")
    def next_row() -> dict[str, Any]:
        return question(*_queue(request.get_json() or {}))

    @app.post("/api/decide")
    def decide() -> dict[str, Any] | tuple[dict[str, Any], int]:
        body = request.get_json()
        name, queue = _field(body, "row"), _queue(body)
        answer = _answer(body, _field(body, "reason"))
        try:
            saved = session.decide(
                name,
                answer.action,
                answer.label,
                answer.reason,
                answer.seen,
                _who(session).reviewer,
            )
        except OvertakenError as error:
            return {
                "error": str(error),
                "card": session.card(name),
                **session.overview(_who(session).reviewer),
            }, 409
        return saved | question(*queue)

    @app.post("/api/decide-many")
    def decide_many() -> dict[str, Any]:
        rows = _field(request.get_json(), "rows", dict)
        if len(rows) > MOST_SELECTED:
            abort(400, f"At most {MOST_SELECTED:,} rows can be answered at once. Select fewer.")
        return session.decide_many(
            {
                name: replace(_answer(one, PICKED), reviewer=_who(session).reviewer)
                for name, one in rows.items()
            }
        )

    @app.post("/api/undo")
    def undo() -> dict[str, Any]:
        return session.undo(_field(request.get_json(), "step")) | session.overview(
            _who(session).reviewer
        )

    @app.post("/api/redo")
    def redo() -> dict[str, Any]:
        return session.redo(_field(request.get_json(), "step")) | session.overview(
            _who(session).reviewer
        )

    @app.post("/api/refit")
    def refit() -> dict[str, Any]:
        session.refit()
        return session.overview(_who(session).reviewer)

    @app.post("/api/export")
    def export() -> dict[str, Any]:
        return {"message": session.export()}


def _who(session: Session) -> Who:
    window, name = (
        unquote(request.headers.get(one, ""))[:LONGEST_NAME] for one in ("X-Window", "X-Reviewer")
    )
    return Who(window, " ".join(name.split()) or session.reviewer)


def _queue(body: Any) -> tuple[str, Filters]:
    return _field(body, "mode"), Filters.of(_field(body, "filters", dict))


def _answer(body: Any, reason: str) -> Answer:
    action, label = _field(body, "action"), _field(body, "label")
    return Answer(action, label, reason, _field(body, "seen") if "seen" in body else None)


def _field(body: Any, name: str, kind: type = str) -> Any:
    value = body.get(name, kind()) if isinstance(body, dict) else None
    if not isinstance(value, kind):
        abort(400, f"{name!r} must be {'text' if kind is str else 'an object'}.")
    return value


def refuse_strangers() -> None:
    """Keep out the other pages in the user's browser, which can reach a local port too."""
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
