"""Kernels that sum four numbers a row by the bins of columns."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from orangecontrib.rules.core.jit import kernel, lowest_bit
from orangecontrib.rules.search.layout import MISSING

ONE = np.uint64(1)
AT_ONCE = 4  # columns; a row then seldom waits for the sum that the last one stored


@intrinsic
def _add_four(_context: Any, sums: Any, to: Any, terms: Any, row: Any) -> Any:
    """`sums[to] += terms[row]` in one instruction, for C-contiguous float64 arrays (n, 4)."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def place(at: int) -> Any:
            data = context.make_array(signature.args[at])(context, builder, args[at]).data
            index = context.cast(builder, args[at + 1], signature.args[at + 1], numba.intp)
            first = builder.gep(data, [builder.shl(index, index.type(2))])
            return builder.bitcast(first, ir.VectorType(ir.DoubleType(), 4).as_pointer())

        target, source = place(0), place(2)
        total = builder.fadd(builder.load(target, align=8), builder.load(source, align=8))
        builder.store(total, target, align=8)
        return context.get_dummy_value()

    return numba.void(sums, to, terms, row), emit


add_four: Any = _add_four


@kernel
def list_rows(bits: np.ndarray, w: np.ndarray, rows: np.ndarray) -> Any:
    """Put the numbers of the `bits` that have weight first in `rows`, and count them."""
    size = np.uint64(0)
    for word in range(len(bits)):
        rest = bits[word]
        while rest:
            row = np.uint64(64 * word + lowest_bit(rest))
            rows[size] = row
            size += np.uint64(w[row] > 0)
            rest &= rest - ONE
    return np.int64(size)


@kernel
def sum_by_bin(
    codes: np.ndarray,
    columns: np.ndarray,  # int64: at most AT_ONCE
    rows: np.ndarray,  # uint32
    terms: np.ndarray,  # (all rows, 4)
    sums: np.ndarray,  # in and out: (AT_ONCE, 256, 4)
) -> None:
    if len(columns) < AT_ONCE:
        for place in range(len(columns)):
            values, own = codes[columns[place]], sums[place]
            for row in rows:
                add_four(own, values[row], terms, row)
        return
    a, b, c, d = codes[columns[0]], codes[columns[1]], codes[columns[2]], codes[columns[3]]
    of_a, of_b, of_c, of_d = sums[0], sums[1], sums[2], sums[3]
    for row in rows:
        add_four(of_a, a[row], terms, row)
        add_four(of_b, b[row], terms, row)
        add_four(of_c, c[row], terms, row)
        add_four(of_d, d[row], terms, row)


@kernel
def clear_bins(sums: np.ndarray, n_bins: int) -> None:
    for field in range(4):
        sums[MISSING, field] = 0
    for code in range(n_bins):
        for field in range(4):
            sums[code, field] = 0
