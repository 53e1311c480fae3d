"""The AND of many sets of rows, one strip of words at a time, in vector registers.

Numba's own loops store each intermediate set, which makes them several times slower.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

STRIP_WORDS = 32  # half of the vector registers of AVX2 or NEON
WIDTHS = (1, 2, 4, 8, 16, STRIP_WORDS)


@intrinsic
def _and_strip(
    _context: Any,
    sets: Any,  # uint64 (sets, words)
    members: Any,  # int32
    start: Any,
    stop: Any,
    rows: Any,  # uint64 (words,)
    word: Any,
    width: Any,  # one of WIDTHS
    out: Any,  # uint64, of two dimensions
    place: Any,
) -> Any:
    """Take `width` words from `word` on, of the `rows` that are in all `sets[members[start:stop]]`.

    They go to `out.flat[place:]`. Bit `i` of the result says whether word `i` of them has a row.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _, _, start, stop, _, word, width, _, place = args
        sets, members, rows, out = (
            context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 1, 4, 7)
        )
        n_words, int64 = rows.nitems, ir.IntType(64)
        filled = cgutils.alloca_once_value(builder, int64(0))

        def at(array: Any, offset: Any, vector: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())

        for size in WIDTHS:
            vector = ir.VectorType(int64, size)
            with builder.if_then(builder.icmp_signed("==", width, int64(size))):
                met = cgutils.alloca_once(builder, vector)
                builder.store(builder.load(at(rows, word, vector), align=8), met)
                with cgutils.for_range_slice(builder, start, stop, int64(1)) as (position, _):
                    index = builder.sext(builder.load(builder.gep(members.data, [position])), int64)
                    offset = builder.add(builder.mul(index, n_words), word)
                    other = builder.load(at(sets, offset, vector), align=8)
                    builder.store(builder.and_(builder.load(met), other), met)
                builder.store(builder.load(met), at(out, place, vector), align=8)
                flags = builder.icmp_unsigned("!=", builder.load(met), vector(None))
                builder.store(builder.zext(builder.bitcast(flags, ir.IntType(size)), int64), filled)
        return builder.load(filled)

    n, words = numba.int64, numba.types.Array(numba.uint64, 1, "C", readonly=True)
    numbers = words.copy(dtype=numba.int32)
    return n(words.copy(ndim=2), numbers, n, n, words, n, n, numba.uint64[:, ::1], n), emit


@intrinsic
def _prefetch(_context: Any, array: Any, _place: Any) -> Any:
    """Start to fetch `array.flat[place]` into the cache. It is harmless beyond the array's end."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        read, keep, is_data = map(ir.IntType(32), (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [address.type, read.type, keep.type, is_data.type])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, read, keep, is_data])
        return context.get_dummy_value()

    return numba.none(array, numba.int64), emit


and_strip: Any = _and_strip
prefetch: Any = _prefetch


def strip_width(n_words: int) -> int:
    """The widest strip that fits. The last one of a set overlaps the one before it."""
    return min(1 << n_words.bit_length() - 1, STRIP_WORDS)
