"""Running folds and blocks of rows side by side, with BLAS held to one thread inside each.

NumPy and SciPy each bring a pool of threads that spin while they wait, so on small products the two
fight for the cores. Work is cut into the same pieces whatever the number of cores, and is summed in
order, so results do not depend on it.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_WORKERS = 16
# Only the thread that entered `cores` sees its pool, so work inside a worker stays there.
_pool: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("pool", default=None)


@contextmanager
def cores(most: int = MOST_WORKERS) -> Iterator[None]:
    """Let `each` use as many threads as the caller allows BLAS, as by `OMP_NUM_THREADS`."""
    blas = ThreadpoolController().select(user_api="blas")
    threads = max((one["num_threads"] for one in blas.info()), default=1)
    if threads == 1:  # Or this is within another call, whose limit must be the one to be undone.
        yield
        return
    workers = min(threads, most)
    with blas.limit(limits=1), ThreadPoolExecutor(workers) as pool:
        token = _pool.set((pool, workers) if workers > 1 else None)
        try:
            yield
        finally:
            _pool.reset(token)


def each(
    work: Callable[[Item], Result], items: Iterable[Item], *, is_worth_it: bool = True
) -> Iterator[Result]:
    """Like `map`. Only a few results are held at a time."""
    if (found := _pool.get()) is None or not is_worth_it or len(items := list(items)) < 2:
        yield from map(work, items)
        return
    yield from in_order(work, items, *found)


def blocks(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into pieces for `each`."""
    return [slice(first, first + size) for first in range(0, count, size)]


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], pool: ThreadPoolExecutor, workers: int
) -> Iterator[Result]:
    """Map on `pool`. Items are drawn while others are worked on, but only a few ahead."""
    running = deque[Future[Result]]()
    for item in items:
        running.append(pool.submit(work, item))
        if len(running) > 2 * workers:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()
