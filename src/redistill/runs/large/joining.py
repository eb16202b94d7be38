"""Starting or joining the cluster that `--cluster` names, and saying why if it cannot serve."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from importlib.util import find_spec
from os.path import exists
from pathlib import Path
from typing import Any

from redistill.errors import InputError, how_to_install
from redistill.runs.large.crew import Alone, Crew
from redistill.runs.manifest import PRODUCT
from redistill.runs.observer import Observer
from redistill.tables.names import counted

LOCAL = "local"
LOOPBACK = "127.0.0.1"
SECONDS_TO_CONNECT, SECONDS_TO_FIND_A_WORKER = 5, 30


@contextmanager
def crew_for(cluster: str | None, sources: Sequence[Any], observer: Observer) -> Iterator[Crew]:
    """Yield who is to read `sources`. A cluster is also the one that estimators use meanwhile."""
    if cluster is None:
        yield Alone(observer.progress)
        return
    if find_spec("distributed") is None:
        raise InputError(f"--cluster needs Dask. {how_to_install('cluster')}")
    from distributed import KilledWorker
    from distributed.client import ClosedClientError, FutureCancelledError
    from distributed.comm import CommClosedError
    from distributed.utils import silence_logging_cmgr

    from redistill.runs.large.cluster import Workers

    with ExitStack() as stack:
        # Dask logs a traceback for each fault, of which the user gets one message here.
        stack.enter_context(silence_logging_cmgr(logging.CRITICAL))
        client = _start(stack) if cluster == LOCAL else _join(cluster, stack)
        _require_able(client, [Path(path).expanduser().absolute() for path in sources])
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


def _require_able(client: Any, sources: Sequence[Path]) -> None:
    """Ask with the standard library's functions, which a worker without redistill has too."""
    ours = version(PRODUCT)
    for worker, theirs in client.run(version, PRODUCT, on_error="return").items():
        if theirs != ours:
            has = f"redistill {theirs}" if isinstance(theirs, str) else "no redistill"
            raise InputError(f"The worker {worker} has {has}. Install {ours} on every worker.")
    for path in sources:
        for worker, is_seen in client.run(exists, str(path)).items():
            if not is_seen:
                raise InputError(
                    f"The worker {worker} cannot see {path}. Workers read the rows themselves, "
                    "so mount or copy them to that same path on every machine."
                )
