"""A run's model behind a JSON endpoint."""

from redistill.data import ReadOptions
from redistill.listening import Server, host_of, is_loopback, listen
from redistill.progress import Observer
from redistill.runs.saved import SavedRun
from redistill.serving.app import create_app, inputs_of
from redistill.serving.description import example
from redistill.serving.requests import MOST_BYTES

USUAL_PORT = 8000


def server_for(
    saved: SavedRun, host: str, port: int | None, observer: Observer, accuracy: float | None = None
) -> Server:
    """Predict once first, so that a missing encoder shows now and the first request is quick."""
    saved.require_model()
    inputs, promise = inputs_of(saved), None if accuracy is None else saved.promise(accuracy)
    if promise:
        (observer.note if promise.threshold else observer.warn)(str(promise))
    list(saved.predict(inputs.read(example(inputs))[0], ReadOptions(), Observer()))
    listener = listen(host, port, USUAL_PORT)
    hosts = {"localhost", host.lower(), host_of(listener)} if is_loopback(listener) else None
    if hosts is None:
        observer.warn(
            f"Whoever can reach {host} can use the model: there is no password and no TLS. "
            "Put a proxy in front if that matters."
        )
    return Server(create_app(saved, hosts, promise), listener, MOST_BYTES)
