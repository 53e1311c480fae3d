"""Kernels behind explanations. Sets of rows are packed as in `match_kernels`."""

import numpy as np

from orangecontrib.rules.core.jit import kernel, lowest_bit

ONE = np.uint64(1)


@kernel
def list_members(bits: np.ndarray, order: np.ndarray, lists: np.ndarray) -> None:
    """Fill each row of `lists` (int64 zeros) with how many sets hold it, then the first ones."""
    for member in order:
        for word in range(bits.shape[1]):
            rest = bits[member, word]
            while rest:
                row = 64 * word + lowest_bit(rest)
                lists[row, 0] += 1
                if lists[row, 0] < lists.shape[1]:
                    lists[row, lists[row, 0]] = member
                rest &= rest - ONE


@kernel
def add_gains(bits: np.ndarray, scores: np.ndarray, winners: np.ndarray, gains: np.ndarray) -> None:
    """Add to `gains` (rows, classes) how much each rule favours a class over the row's winner."""
    for rule in range(len(bits)):
        for word in range(bits.shape[1]):
            rest = bits[rule, word]
            while rest:
                row = 64 * word + lowest_bit(rest)
                held = scores[rule, winners[row]]
                for column in range(scores.shape[1]):
                    gains[row, column] += max(scores[rule, column] - held, 0.0)
                rest &= rest - ONE


@kernel
def keep_greater(
    bits: np.ndarray, scores: np.ndarray, first: np.ndarray, second: np.ndarray
) -> None:
    """Keep a row in a rule's set if the rule scores higher in its `first` column than `second`."""
    for rule in range(len(bits)):
        for word in range(bits.shape[1]):
            rest = bits[rule, word]
            while rest:
                bit = lowest_bit(rest)
                if not scores[rule, first[64 * word + bit]] > scores[rule, second[64 * word + bit]]:
                    bits[rule, word] ^= ONE << np.uint64(bit)
                rest &= rest - ONE
