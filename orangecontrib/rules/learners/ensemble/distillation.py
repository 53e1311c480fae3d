"""The rows on which a short model is fitted: real ones, then mixed-up ones."""

from dataclasses import dataclass

import numpy as np

from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.learners.ensemble.pool import Pool
from orangecontrib.rules.learners.ensemble.teacher import Teacher
from orangecontrib.rules.search.binned import Binned
from orangecontrib.rules.search.layout import MISSING

# Synthetic rows fill a table up to this, though they number at least half of it. A rare class needs
# more: as many as would hold RARE_ROWS outside the commonest class.
ROWS, MOST_ROWS, RARE_ROWS = 3_000, 5_000, 600
MIXED_CELLS = 200_000  # synthetic rows times classes
MIXED_SHARE = 0.5  # of the weight
LABEL_SHARE = 0.6  # of a real row's target; the rest is the teacher's, from when it was held out
MAX_MIXING, JITTER, SWAPPED = 0.6, 0.3, 0.25
EVENING, WIDE_EVENING = 0.65, 1.0  # small classes gain the most, so are mixed more often


@dataclass(frozen=True)
class DistillationSet:
    """Rows in that order, filled up to whole words with rows of no weight.

    Real and mixed-up rows are each sorted by class, so that a rule's rows lie close in memory.
    """

    codes: np.ndarray  # uint8 (columns, rows); only `columns` are filled
    columns: np.ndarray  # int64: those that the pool uses, the weightiest first; all, for numbers
    y: np.ndarray  # int32 (rows,)
    real: np.ndarray  # (rows,): the weight of real training rows
    wanted: np.ndarray  # (classes, rows): each row's weight in the fit, shared out among them
    origins: np.ndarray  # int64 (rows,): the training row that each is most like
    is_taught: bool


def distillation_set(
    pool: Pool,
    teacher: Teacher | None,
    rng: np.random.Generator,
    progress: Progress,
) -> DistillationSet:
    """Without a `teacher`, there are only the real rows with their labels."""
    data, used = pool.binned, pool.used_columns
    if data.values is not None:  # the pool knows only on which side of the median they are
        used = np.append(used, np.delete(np.arange(data.n_columns), used))
    n_real = data.n_rows
    others = max(1 - data.class_weights().max() / data.w.sum(), 1e-9)
    n_rows = int(np.clip(round(RARE_ROWS / others, -2), ROWS, MOST_ROWS))
    n_mixed = min(max(n_rows - n_real, n_rows // 2), MIXED_CELLS // data.n_classes) * bool(teacher)
    mixed = slice(n_real, n_real + n_mixed)
    size = -(-mixed.stop // 64) * 64
    codes = np.zeros((data.n_columns, size), dtype=np.uint8)
    y, origins = np.zeros(size, dtype=np.int32), np.zeros(size, dtype=np.int64)
    real, wanted = np.zeros(size), np.zeros((data.n_classes, size))
    own, order = data.codes[used], np.argsort(data.y, kind="stable")
    codes[used, :n_real] = own.take(order, axis=1)
    y[:n_real], origins[:n_real] = data.y[order], order
    real[:n_real] = wanted[y[:n_real], np.arange(n_real)] = data.w[order]
    if teacher:
        held_out_shares = teacher.held_out[order].T * real[:n_real]
        wanted[:, :n_real] += (1 - LABEL_SHARE) * (held_out_shares - wanted[:, :n_real])
        wanted *= 1 - MIXED_SHARE
        rarity = data.class_weights()[data.y] ** -(WIDE_EVENING if data.is_wide else EVENING)
        first, second = _pairs(data.y, data.w * rarity, n_mixed, rng)
        rows = first, second, *_classmates(data.y, first, rng)
        parents = [own.take(chosen, axis=1) for chosen in rows]
        codes[used, mixed], origins[mixed] = _mix(parents, data, used, rng), first
        taught = teacher.probabilities(codes, mixed, rng, progress)
        wanted[:, mixed] = taught.T * (MIXED_SHARE * data.w.sum() / n_mixed)
    return DistillationSet(codes, used, y, real, wanted, origins, teacher is not None)


def _pairs(
    y: np.ndarray, w: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Rows drawn by weight, each with a partner; for half of them, one of their own class."""
    order = np.argsort(y, kind="stable")
    ends = w[order].cumsum()
    spots = rng.random((2, size)) * ends[-1]
    spots[0].sort()
    first = order[ends[:-1].searchsorted(spots[0], side="right")]
    sizes, labels = np.bincount(y, w), y[first[::2]]
    spots[1, ::2] = sizes.cumsum()[labels] - sizes[labels] * spots[1, ::2] / ends[-1]
    return first, order[ends[:-1].searchsorted(spots[1], side="right")]


def _classmates(y: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(2, rows): two rows of each one's class."""
    order = np.argsort(y, kind="stable")
    low, high = y[order].searchsorted([y[rows], y[rows] + 1])
    return order[rng.integers(low, high, (2, len(rows)))]


def _mix(
    parents: list[np.ndarray], data: Binned, columns: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Numbers move part of the way to the partner's, and by part of the difference between two
    classmates. Some values are the partner's instead, which parts columns that agree by chance."""
    first, second, third, fourth = parents
    way = rng.random(first.shape[1], dtype=np.float32) * MAX_MIXING
    jitter = (third.astype(np.float32) - fourth) * ((third != MISSING) & (fourth != MISSING))
    moved = first + (second.astype(np.float32) - first) * way + JITTER * jitter
    moved = np.rint(moved).clip(0, data.n_bins[columns, None] - 1.0).astype(np.uint8)
    whole = data.categorical[columns, None] | (first == MISSING) | (second == MISSING)
    swapped = rng.random(first.shape, dtype=np.float32) < SWAPPED
    return np.where(swapped, second, np.where(whole, first, moved))
