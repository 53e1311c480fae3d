"""The decorator that every numba kernel uses, and a bit instruction for kernels."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.extending import intrinsic


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, without the GIL. Pass fresh, C-contiguous arrays of fixed dtypes.

    A kernel may use only what stands in files named `*kernels.py` or `layout.py`, and can
    neither make nor return an array.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    options |= {"no_cfunc_wrapper": True, "no_rewrites": True}  # unused, and slow to compile
    options["_nrt"] = False  # no counting of references to arrays, so views cost nothing
    compiled: Any = numba.njit(**options)(function)
    with suppress(RuntimeError):  # no writable folder for the cache
        compiled._cache = _KernelCache(function)
    return compiled


class _KernelCache(FunctionCache):
    """Numba's own misses edits to kernels in other files, and fails the call if it is damaged."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _kernel_sources_digest()

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            super().save_overload(*arguments)


@cache
def _kernel_sources_digest() -> str:
    package = Path(__file__).parents[1]
    sources = sorted([Path(__file__), *package.rglob("*kernels.py"), *package.rglob("layout.py")])
    return sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


@intrinsic
def _lowest_bit(_context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(numba.boolean, False))

    return numba.int64(word), emit


lowest_bit: Any = _lowest_bit
