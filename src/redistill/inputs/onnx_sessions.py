"""Running ONNX models, with batches side by side on the processor's cores."""

import mmap
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from redistill.arrays import Floats
from redistill.errors import InputError
from redistill.inputs.cache import cache_folder, content_key
from redistill.inputs.pretrained import unusable
from redistill.parallel import in_order
from redistill.storage.atomic import write_whole

T = TypeVar("T")
R = TypeVar("R")


def thread_count() -> int:
    """Obey the variable by which users limit every numerical library."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if limit.isdecimal() and int(limit):
        return int(limit)
    from joblib import cpu_count

    return cpu_count()


def in_threads(work: Callable[[T], R], items: Iterable[T], threads: int | None) -> Iterator[R]:
    """Map in order, on a pool of its own: of `threads`, or else of one for each core."""
    items = iter(items)
    firsts = list(islice(items, 2))
    if len(firsts) < 2:  # Counting the cores takes longer than encoding a text.
        yield from map(work, firsts)
        return
    threads, items = threads or thread_count(), chain(firsts, items)
    pool = ThreadPoolExecutor(threads)
    try:
        yield from in_order(work, items, pool, threads)
    finally:
        pool.shutdown(cancel_futures=True)


def open_session(model: Path | bytes, device: str | None = None, *, is_fused: bool = True) -> Any:
    """Open a file or a built graph. A call uses one thread, and several may run at once."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    providers = _providers(device, onnxruntime.get_available_providers())
    if isinstance(model, bytes):
        if is_fused:  # The search for fusions would double the start-up.
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        return onnxruntime.InferenceSession(model, options, providers=providers)
    try:
        session = onnxruntime.InferenceSession(model, options, providers=providers)
    except Exception as error:  # Its errors share no narrower base.
        raise InputError(f"{model} is not a usable ONNX model. Copy the encoder again.") from error
    if providers[0][0] not in session.get_providers():
        raise _no_such_device(device)
    return session


def open_built(build: Callable[[], bytes], digest: str | None) -> Any:
    """Open a built graph. That of a model with this `digest` is cached, as building takes a second.

    The file opens with a hash of the model, the code that built the graph, and the graph itself.
    """
    if digest is None:
        return open_session(build())
    path = cache_folder() / f"graph-{digest}.bin"
    builder = content_key(Path(__file__).with_name("onnx_graphs.py").read_bytes())

    def seal(graph: bytes) -> bytes:
        return content_key(digest.encode() + builder + content_key(graph))

    with suppress(OSError), path.open("rb") as file:
        if file.read(len(builder)) == seal(graph := file.read()):
            return open_session(graph)
    graph = build()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, [seal(graph), graph])
    return open_session(graph)


def outside_files(model: Path) -> list[Path]:
    """Return the other files in which an ONNX model keeps weights."""
    if model.suffix != ".onnx" or not model.stat().st_size:
        return []
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content.find(b"location") < 0:  # Ten times as quick as parsing it.
            return []
    import onnx
    from google.protobuf.message import DecodeError, Message

    def locations(part: Any) -> Iterator[str]:
        if isinstance(part, onnx.TensorProto):
            yield from (entry.value for entry in part.external_data if entry.key == "location")
            return
        for field, value in part.ListFields():
            if field.message_type:
                for child in [value] if isinstance(value, Message) else value:
                    yield from locations(child)

    try:
        names = set(locations(onnx.load(model, load_external_data=False)))
    except DecodeError as error:
        raise InputError(f"{model} is not a usable ONNX model. Copy the encoder again.") from error
    if any(Path(name).anchor or ".." in Path(name).parts for name in names):
        raise InputError(f"{model} keeps weights outside its folder. Pass another as --encoder.")
    return [model.parent / name for name in sorted(names)]


def require_same_twice(embed: Callable[[], Floats], folder: Path) -> None:
    """Refuse a network that drops or masks at random, as its vectors would be noise."""
    first, second = embed(), embed()
    if not np.abs(first - second).max() <= 1e-3 * np.abs(first).max():
        raise unusable(folder, "does not give the same vector twice for one input")


def _providers(device: str | None, available: list[str]) -> list[tuple[str, dict[str, Any]]]:
    if device in (None, "cpu"):
        return [("CPUExecutionProvider", {})]
    family, _, index = str(device).partition(":")
    if family != "cuda" or "CUDAExecutionProvider" not in available:
        raise _no_such_device(device)
    return [("CUDAExecutionProvider", {"device_id": index or "0"})]


def _no_such_device(device: str | None) -> InputError:
    return InputError(
        f"The device {device!r} is not available to ONNX Runtime here. Pass --device cpu, or an "
        "encoder with safetensors weights, which PyTorch runs on any device. For cuda with this "
        "one, install onnxruntime-gpu in place of "
        "onnxruntime, since the two overwrite each other: `pip uninstall onnxruntime "
        "onnxruntime-gpu`, then `pip install onnxruntime-gpu`."
    )
