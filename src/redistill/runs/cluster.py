"""A Dask cluster as the executor. Workers are told where rows lie, and read them for themselves."""

import logging
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from importlib.util import find_spec
from itertools import islice
from os.path import exists
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from redistill.arrays import Matrix
from redistill.data import Dataset, Draft
from redistill.data.stores import Batch, HeldInputs, Piece
from redistill.errors import InputError, how_to_install
from redistill.inputs import Encoded, Encoder
from redistill.progress import Observer, Progress
from redistill.runs.executor import ENCODING, Executor, Tally, encode_batch
from redistill.runs.manifest import PRODUCT
from redistill.tables.names import counted

T = TypeVar("T")
LOCAL = "local"
LOOPBACK = "127.0.0.1"
SECONDS_TO_CONNECT, SECONDS_TO_FIND_A_WORKER = 5, 30
_PIECES_AHEAD_PER_THREAD = 3


class Workers(Executor):
    def __init__(self, client: Any, progress: Progress) -> None:
        super().__init__(progress)
        self._client = client

    def require_sight(self, draft: Draft) -> None:
        """Rows that this process holds are sent to the workers, but not the files they name."""
        is_read = draft.schema.reads_files or not isinstance(draft.store, HeldInputs)
        if (path := draft.features_path or draft.path) is not None and is_read:
            for worker, is_seen in self._client.run(exists, str(path.absolute())).items():
                if not is_seen:
                    raise InputError(
                        f"The worker {worker} cannot see {path.absolute()}. Workers read the rows "
                        "themselves, so mount or copy them to that same path on every machine."
                    )

    def each(
        self, job: Callable[[Batch], T], pieces: Iterable[Piece], *, stage: str, rows: int
    ) -> Iterator[T]:
        """Only a few pieces are under way at once, so that results never pile up."""
        shared, done = self._submit(_Kept(job).get), 0
        tasks = ((piece.rows, self._submit(_work, shared, piece)) for piece in pieces)
        threads = max(sum(self._client.nthreads().values()), 1)
        pending = deque(islice(tasks, _PIECES_AHEAD_PER_THREAD * threads))
        while pending:
            pending.extend(islice(tasks, 1))
            count, task = pending.popleft()
            yield from task.result()
            self.progress(stage, done := done + count, rows)

    def features(self, dataset: Dataset, encoder: Encoder) -> Encoded:
        """Each worker is given adjacent pieces, as the fit will group them, so no row travels."""
        import dask.array

        from redistill.linear.cluster import seat_of, seats_of

        shared, seats = self._submit(_Kept(encoder).get), seats_of(self._client)
        tasks, done = [], 0
        for piece in dataset.store.pieces(dataset.positions):
            at = seat_of(done, done := done + piece.rows, rows=len(dataset), seats=len(seats))
            seat = {"workers": seats[at], "allow_other_workers": True} if seats else {}
            made = self._submit(_encode, shared, piece, **seat)
            matrix, account = (self._submit(part, made, **seat) for part in (_matrix, _account))
            tasks.append((piece.rows, matrix, account))
        tally, blocks = Tally(dataset.positions), []
        for number, (rows, matrix, account) in enumerate(tasks, start=1):
            told = account.result().value
            if rows := rows - len(told.unreadable):
                shape = rows, encoder.width
                blocks.append(dask.array.from_delayed(matrix, shape, meta=told.features))
            tally.add(told)
            self.progress(ENCODING, number, len(tasks))
        empty = np.empty((0, encoder.width), np.float32)
        return tally.encoded(dask.array.concatenate(blocks) if blocks else empty)

    def _submit(self, function: Callable[..., Any], *arguments: Any, **seat: Any) -> Any:
        """Values go by way of the scheduler, which can give them to a new worker too."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *arguments, pure=False, **seat)


class _Kept:
    """Hides a value from Dask, which would take a dataclass apart and build it anew."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def get(self) -> Any:
        return self.value


def _work(job: Callable[[Batch], T], piece: Piece) -> list[T]:
    return [job(batch) for batch in piece.batches()]


def _encode(encoder: Encoder, piece: Piece) -> tuple[Matrix, dict[int, str], int]:
    """Dense rows are joined as they come, so that a piece is never held twice."""
    dense, blocks, done, faults, cut_short = None, [], 0, dict[int, str](), 0
    for part in (encode_batch(encoder, batch) for batch in piece.batches()):
        faults, cut_short = faults | part.unreadable, cut_short + part.cut_short
        if sparse.issparse(part.features):
            blocks.append(part.features)
        elif len(part.features):
            dense = np.empty((piece.rows, encoder.width), np.float32) if dense is None else dense
            dense[done : (done := done + len(part.features))] = part.features
    if blocks:
        return sparse.vstack(blocks, "csr", np.float32), faults, cut_short
    return part.features if dense is None else dense[:done], faults, cut_short


def _matrix(made: tuple[Matrix, dict[int, str], int]) -> Matrix:
    return made[0]


def _account(made: tuple[Matrix, dict[int, str], int]) -> _Kept:
    return _Kept(Encoded(made[0][:0].copy(), *made[1:]))


@contextmanager
def executor_for(cluster: str | None, observer: Observer) -> Iterator[Executor]:
    """Start or join the cluster, if one is named. Estimators use it too meanwhile."""
    if cluster is None:
        yield Executor(observer.progress)
        return
    if find_spec("distributed") is None:
        raise InputError(f"--cluster needs Dask. {how_to_install('cluster')}")
    from distributed import KilledWorker
    from distributed.client import ClosedClientError, FutureCancelledError
    from distributed.comm import CommClosedError
    from distributed.utils import silence_logging_cmgr

    with ExitStack() as stack:
        # Dask logs a traceback for each fault, of which the user gets one message here.
        stack.enter_context(silence_logging_cmgr(logging.CRITICAL))
        client = _start(stack) if cluster == LOCAL else _join(cluster, stack)
        _require_version(client)
        threads = client.nthreads()
        observer.note(
            f"Cluster: {counted(len(threads), 'worker')}, "
            f"with {counted(sum(threads.values()), 'thread')} in all."
        )
        try:
            yield Workers(client, observer.progress)
        except KilledWorker as error:
            raise InputError(
                "Workers keep dying, most likely for lack of memory. Together they must hold "
                "the features. Add workers or memory, or stream the rows without --cluster."
            ) from error
        except (ClosedClientError, CommClosedError, FutureCancelledError) as error:
            raise InputError(
                f"The connection to the cluster {cluster!r} was lost. Check its scheduler, and "
                "give the command again."
            ) from error


def _start(stack: ExitStack) -> Any:
    import dask
    from distributed import Client, LocalCluster

    from redistill.linear.cluster import KEEP_FREED_MEMORY

    stack.enter_context(dask.config.set(KEEP_FREED_MEMORY))
    cluster = LocalCluster(
        host=LOOPBACK,
        threads_per_worker=1,
        silence_logs=logging.CRITICAL,
        # Even with no dashboard it serves HTTP, by default on a port that others may need.
        scheduler_kwargs={"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"},
    )
    return stack.enter_context(Client(stack.enter_context(cluster)))


def _join(address: str, stack: ExitStack) -> Any:
    from distributed import Client
    from distributed.comm import get_address_host_port

    try:
        get_address_host_port(address)
    except (ValueError, NotImplementedError) as error:
        raise InputError(
            f"--cluster {address!r} is neither {LOCAL!r} nor a scheduler's address with its "
            "port, such as tcp://HOST:8786."
        ) from error
    try:
        client = stack.enter_context(Client(address, timeout=SECONDS_TO_CONNECT))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and pass "
            "the address that it prints, or pass --cluster local."
        ) from error
    try:
        client.wait_for_workers(1, timeout=SECONDS_TO_FIND_A_WORKER)
    except TimeoutError as error:
        raise InputError(
            f"The scheduler at {address} has no workers. Start some with `dask worker {address}`."
        ) from error
    return client


def _require_version(client: Any) -> None:
    """Ask with a function of the standard library, which a worker without redistill has too."""
    ours = version(PRODUCT)
    for worker, theirs in client.run(version, PRODUCT, on_error="return").items():
        if theirs != ours:
            has = f"redistill {theirs}" if isinstance(theirs, str) else "no redistill"
            raise InputError(f"The worker {worker} has {has}. Install {ours} on every worker.")
