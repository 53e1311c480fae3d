"""A cap on the memory that a stretch of a test may take."""

import tracemalloc
from contextlib import contextmanager


@contextmanager
def memory_cap(megabytes):
    tracemalloc.start()
    try:
        yield
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < megabytes * 2**20
