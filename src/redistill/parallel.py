"""Running folds and blocks of rows side by side, with BLAS held to one thread inside each.

NumPy and SciPy each bring a pool of threads that spin while they wait, so on small products the two
fight for the cores. Work is cut into the same pieces whatever the number of cores, and is summed in
order, so results do not depend on it.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from operator import call
from threading import Condition
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_WORKERS = 16


@dataclass(eq=False)
class _Job:
    work: Callable[[], Any]
    calls: tuple[object, ...]  # Of `each`: the one that asked for it, after those that led there.
    outcome: Future[Any] = field(default_factory=Future)


class _Team:
    """Threads that share one queue of jobs. A job may queue more, and none waits idle for them.

    While a thread waits it takes only jobs that its own call of `each` led to. Another might be
    long, or need a lock that the thread holds.
    """

    def __init__(self, size: int) -> None:
        self.size, self._queue, self._changed = size, list[_Job](), Condition()
        self._is_over = False

    def map(
        self, work: Callable[[Item], Result], items: list[Item], calls: tuple[object, ...]
    ) -> Iterator[Result]:
        calls, ahead = (*calls, object()), 2 * self.size
        jobs = deque(_Job(partial(work, item), calls) for item in items[1:])
        self._add(list(jobs)[:ahead])
        yield work(items[0])
        while jobs:
            self._add([jobs[ahead]] if len(jobs) > ahead else [])
            self.serve(until=jobs[0])
            if not jobs[0].outcome.done():
                raise CancelledError
            yield jobs.popleft().outcome.result()

    def serve(self, until: _Job | None = None) -> None:
        while job := self._take(until):
            token = _place.set((self, job.calls))
            try:
                job.outcome.set_result(job.work())
            except BaseException as error:
                job.outcome.set_exception(error)
                if until is not None and not isinstance(error, Exception):
                    raise  # An interruption does not wait for its turn.
            finally:
                _place.reset(token)
                del job  # Or an idle thread would keep its result alive.
                self._add([])

    def disband(self) -> None:
        """Drop what is queued. A job under way ends at its next call of `each`."""
        self._is_over = True
        self._add([])

    def _add(self, jobs: list[_Job]) -> None:
        with self._changed:
            self._queue += jobs
            self._changed.notify_all()

    def _take(self, until: _Job | None) -> _Job | None:
        with self._changed:
            while not self._is_over and (until is None or not until.outcome.done()):
                for at, job in enumerate(self._queue):
                    if until is None or until.calls[-1] in job.calls:
                        return self._queue.pop(at)
                self._changed.wait()
        return None


_place: ContextVar[tuple[_Team, tuple[object, ...]] | None] = ContextVar("place", default=None)


@contextmanager
def cores(most: int = MOST_WORKERS) -> Iterator[None]:
    """Let `each` use as many threads as the caller allows BLAS, as by `OMP_NUM_THREADS`."""
    from threadpoolctl import ThreadpoolController  # A prediction starts sooner without it.

    blas = ThreadpoolController().select(user_api="blas")
    threads = max((one["num_threads"] for one in blas.info()), default=1)
    if threads == 1:  # Or this is within another call, whose limit must be the one to be undone.
        yield
        return
    team = _Team(min(threads, most))
    with blas.limit(limits=1), ThreadPoolExecutor(team.size) as pool:
        token = _place.set((team, ()) if team.size > 1 else None)
        try:
            for _ in range(team.size - 1):  # The caller's thread is one of them.
                pool.submit(team.serve)
            yield
        finally:
            team.disband()
            _place.reset(token)


def each(
    work: Callable[[Item], Result], items: Iterable[Item], *, is_worth_it: bool = True
) -> Iterator[Result]:
    """Like `map`. Only a few results are held at a time, and `work` may itself call `each`.

    The first item is worked on in the caller's thread, so that one may report progress.
    """
    if (place := _place.get()) is None or not is_worth_it:
        return map(work, items)
    (team, calls), listed = place, list(items)
    return team.map(work, listed, calls) if listed else iter(())


def both(
    first: Callable[[], Item], second: Callable[[], Result], *, is_worth_it: bool = True
) -> tuple[Item, Result]:
    """Call two functions side by side."""
    works: list[Any] = [first, second]
    one, other = each(call, works, is_worth_it=is_worth_it)
    return one, other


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
