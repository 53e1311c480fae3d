"""Reporting progress, being cancelled, and sharing work among threads."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from joblib import cpu_count

Item = TypeVar("Item")
Result = TypeVar("Result")

COMPILING = "Compiling (first run only)..."


class Cancelled(BaseException):
    """Raised by a callback to stop work. Not an `Exception`, which Orange takes for a failure."""


@dataclass(frozen=True)
class Progress:
    """A stretch of a task. Call it often: the callback cancels the task by raising."""

    callback: Callable[..., Any] | None = None
    start: float = 0.0
    end: float = 1.0

    def __call__(self, fraction: float, status: str = "") -> None:
        if self.callback is not None:
            done = self._position(fraction)
            self.callback(*((done, status) if status else (done,)))

    def part(self, start: float, end: float) -> "Progress":
        return Progress(self.callback, self._position(start), self._position(end))

    def from_any_thread(self) -> "Progress":
        """For work in several threads: only this one reports, and all stop when it is cancelled."""
        if self.callback is None:
            return self
        owner, cancelled = threading.get_ident(), threading.Event()

        def relay(*report: Any) -> None:
            if cancelled.is_set():
                raise Cancelled
            if threading.get_ident() == owner:
                try:
                    self(*report)
                except BaseException:
                    cancelled.set()
                    raise

        return Progress(relay)

    def _position(self, fraction: float) -> float:
        return self.start + (self.end - self.start) * min(max(fraction, 0.0), 1.0)


SILENT = Progress()


@contextmanager
def announcing_compilation(announce: Callable[[bool], None]) -> Iterator[None]:
    """Call `announce(True)` when any thread starts to compile a kernel, which holds up all that
    need one, and `announce(False)` when it has finished."""
    from numba.core import event

    class Listener(event.Listener):
        depth = 0  # kernels compile those that they call

        def on_start(self, _: Any) -> None:
            self.depth += 1
            if self.depth == 1:
                announce(True)

        def on_end(self, _: Any) -> None:
            self.depth = max(self.depth - 1, 0)
            if self.depth == 0:
                announce(False)

    with event.install_listener("numba:compile", Listener()):
        yield


def thread_count(n_jobs: int | None) -> int:
    """Threads to use; `None` and negative numbers mean all cores."""
    return n_jobs if n_jobs is not None and n_jobs > 0 else cpu_count()


def map_in_threads(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    n_jobs: int | None = None,
    progress: Progress = SILENT,
) -> list[Result]:
    """Results in the order of `items`. The calling thread works too, and reports progress."""
    results: list[Any] = [None] * len(items)
    queue = iter(range(len(items)))
    failed = threading.Event()

    def drain(report: Progress) -> None:
        try:
            for index in queue:
                if failed.is_set():
                    return
                report(index / len(items))
                results[index] = work(items[index])
        except BaseException:
            failed.set()
            raise

    n_helpers = min(thread_count(n_jobs), len(items)) - 1 if len(items) > 1 else 0
    if n_helpers < 1:
        drain(progress)
        return results
    with ThreadPoolExecutor(n_helpers) as pool:
        helpers = [pool.submit(drain, SILENT) for _ in range(n_helpers)]
        drain(progress)
        for helper in helpers:
            helper.result()
    return results
