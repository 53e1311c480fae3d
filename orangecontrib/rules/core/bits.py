"""Packed sets of rows: runs of uint64 words, with row 0 in the lowest bit."""

import math

import numpy as np
import scipy.sparse as sp

_BITS_IN_OCTET = np.array([octet.bit_count() for octet in range(256)], dtype=np.uint8)


def aligned_empty(shape: tuple[int, ...], dtype: type[np.uint64 | np.float64]) -> np.ndarray:
    """It starts at a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    spare = np.empty(size + 7, dtype=dtype)
    return spare[-spare.ctypes.data % 64 // 8 :][:size].reshape(shape)


def pack_rows(met: np.ndarray) -> np.ndarray:
    """Bool (..., rows) as (..., words)."""
    octets = np.zeros((*met.shape[:-1], 8 * -(-met.shape[-1] // 64)), dtype=np.uint8)
    octets[..., : -(-met.shape[-1] // 8)] = np.packbits(met, axis=-1, bitorder="little")
    return octets.view(np.uint64)


def unpack_rows(bits: np.ndarray, n_rows: int) -> np.ndarray:
    """The inverse of `pack_rows`."""
    octets = np.ascontiguousarray(bits).view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=n_rows, bitorder="little").view(bool)


def sparse_rows(bits: np.ndarray, n_rows: int) -> sp.csr_matrix:
    """Packed sets of rows as bool (sets, rows), without unpacking the empty stretches."""
    octets = bits.view(np.uint8)
    sets, places = np.nonzero(octets)
    which, offsets = np.nonzero(unpack_rows(octets[sets, places][:, None], 8))
    starts = np.searchsorted(sets[which], np.arange(len(bits) + 1))
    rows = 8 * places[which] + offsets
    return sp.csr_matrix((np.ones(len(rows), dtype=bool), rows, starts), (len(bits), n_rows))


def set_sizes(bits: np.ndarray) -> np.ndarray:
    return _BITS_IN_OCTET[bits.view(np.uint8)].sum(axis=1, dtype=np.int64)


def first_claims(bits: np.ndarray) -> np.ndarray:
    """Each set without the rows of the sets above it."""
    claims = bits.copy()
    claims[1:] &= ~np.bitwise_or.accumulate(bits[:-1])
    return claims
