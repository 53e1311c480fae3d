"""The decorator that every numba kernel uses, and a bit instruction for kernels."""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import intrinsic


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, without the GIL. Pass fresh, C-contiguous arrays of fixed dtypes.

    Kernels that call each other share a module, since the cache misses edits in other files.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    options |= {"no_cfunc_wrapper": True, "no_rewrites": True}  # unused, and slow to compile
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no writable folder for the cache
        return numba.njit(**options)(function)


@intrinsic
def _lowest_bit(_context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(numba.boolean, False))

    return numba.int64(word), emit


lowest_bit: Any = _lowest_bit
