"""The page's requests. Rows are named by number and content, and never by a path."""

import io
import mimetypes
from typing import Any

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException

from redistill.errors import InputError
from redistill.inputs import open_picture
from redistill.review.guards import protect, refuse_strangers
from redistill.review.session import Session
from redistill.runs.manifest import REPORT

LONGEST_REQUEST = 2**16
LARGE_SIDE, SMALL_SIDE, LOSSLESS_SIDE = 1400, 240, 128
_REPORT_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
)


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
    app.register_error_handler(OSError, lambda error: ({"error": f"{error}."}, 500))
    _add_pages(app, session)
    _add_api(app, session)
    return app


def _add_pages(app: Flask, session: Session) -> None:
    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/report")
    def report() -> Response:
        content = (session.folder / REPORT).read_bytes()
        return Response(content, headers={"Content-Security-Policy": _REPORT_POLICY})

    @app.get("/pictures/<name>/<int:number>")
    def picture(name: str, number: int) -> Response:
        """Send pixels and not the file, so that nothing but a picture can ever be served."""
        try:
            image = open_picture(session.cards.picture(name, number))
        except (InputError, IndexError):
            abort(404)
        image.thumbnail((SMALL_SIDE if "small" in request.args else LARGE_SIDE,) * 2)
        image.info.clear()
        kind, file = "png" if max(image.size) <= LOSSLESS_SIDE else "jpeg", io.BytesIO()
        image.save(file, kind, quality=92)
        return Response(file.getvalue(), mimetype=f"image/{kind}")


def _add_api(app: Flask, session: Session) -> None:
    @app.get("/api/overview")
    def overview() -> dict[str, Any]:
        return session.overview()

    @app.post("/api/next")
    def next_row() -> dict[str, Any]:
        return {"card": session.next_card(), **session.overview()}

    @app.get("/api/rows/<name>")
    def row(name: str) -> dict[str, Any]:
        return {"card": session.card(name), **session.overview()}

    @app.post("/api/decide")
    def decide() -> dict[str, Any]:
        session.decide(_field("row"), _field("action"), _field("label"), _field("reason"))
        return next_row()

    @app.post("/api/undo")
    def undo() -> dict[str, Any]:
        return {"card": session.undo(_field("row")), **session.overview()}

    @app.post("/api/refit")
    def refit() -> dict[str, Any]:
        session.refit()
        return session.overview()

    @app.post("/api/export")
    def export() -> dict[str, Any]:
        return {"message": session.export()}


def _field(name: str) -> str:
    body = request.get_json()
    value = body.get(name, "") if isinstance(body, dict) else None
    if not isinstance(value, str):
        abort(400, f"{name!r} must be text.")
    return value
