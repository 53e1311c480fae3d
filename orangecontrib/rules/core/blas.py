"""Keeping linear algebra to one thread while folds run side by side."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

from threadpoolctl import ThreadpoolController


class _SerialBlas:
    """The limit holds for the whole process, so only the last of several users may lift it.

    scikit-learn sets and lifts the same limit. Two threads doing so at once can leave it on,
    unless they do it in here.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._restore: Callable[[], object] = lambda: None

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                limit = _in_passing_thread(partial(_libraries().limit, limits=1, user_api="blas"))
                self._restore = limit.restore_original_limits
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                _in_passing_thread(self._restore)


def _in_passing_thread(change: Callable[[], Any]) -> Any:
    """While a thread that set a limit lives, threadpoolctl ignores the changes of all others."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(change).result()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


SERIAL_BLAS = _SerialBlas()
