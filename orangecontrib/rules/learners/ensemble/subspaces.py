"""Which columns each tree may use."""

import math
from collections.abc import Iterator

import numpy as np

from orangecontrib.rules.search.binned import Binned

MAX_DRAWN_COLUMNS = 1_000  # of more, subspaces are drawn from those with the best scores
OUTSTANDING = 2.2  # times the best score that chance gives
OUTSTANDING_CHANCE = 0.7  # of such a column to be in a subspace


class Subspaces:
    """A fixed `share` of the columns is drawn from them all alike, as in the paper."""

    def __init__(self, binned: Binned, share: float | None) -> None:
        self.varies = share is None
        p = min(binned.n_columns, MAX_DRAWN_COLUMNS) if self.varies else binned.n_columns
        self.width = min(0.7 * p, max(6 * math.sqrt(p), 40)) if share is None else share * p
        self.preferred = np.flatnonzero(binned.preferred)
        self.drawn_from, self.outstanding = np.arange(p), self.preferred[:0]
        by_chance = 2 * math.log(binned.n_bins.sum() * binned.n_classes)  # the best of so many
        may_stand_out = binned.w.sum() > OUTSTANDING * by_chance  # no score exceeds the rows
        if p < binned.n_columns or (self.varies and self.width < p / 2 and may_stand_out):
            # Where a few columns among thousands carry all the signal, subspaces would miss them.
            scores = _chi_squares(binned)
            self.drawn_from = np.sort(np.argpartition(-scores, p - 1)[:p])
            best = np.flatnonzero(scores > OUTSTANDING * by_chance)
            self.outstanding = best[np.argsort(-scores[best], kind="stable")][: int(self.width / 4)]

    def draw(self, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Preferred columns come first; the order is random, since the first wins a tie."""
        p = len(self.drawn_from)
        stretches = rng.random(count) + 0.5 if self.varies else np.ones(count)
        for stretch in stretches.tolist():
            size = min(math.ceil(self.width * stretch - 1e-9), p)
            chosen = rng.permutation(p)[:size]
            chosen = self.drawn_from[chosen]
            if len(self.preferred) or len(self.outstanding):
                lucky = self.outstanding[rng.random(len(self.outstanding)) < OUTSTANDING_CHANCE]
                chosen = np.concatenate([*map(rng.permutation, (self.preferred, lucky)), chosen])
                chosen = chosen[np.sort(np.unique(chosen, return_index=True)[1])]
            yield chosen[:size]


def _chi_squares(binned: Binned) -> np.ndarray:
    """By column: how well it alone tells some class apart."""
    from orangecontrib.rules.learners.ensemble.boosting_kernels import best_chi_squares

    scores, scratch = np.zeros(binned.n_columns), np.zeros((binned.n_classes + 1, 256))
    best_chi_squares(
        *(binned.codes, binned.n_bins, binned.categorical, binned.y, binned.w),
        *(binned.class_weights(), scratch, scores),
    )
    return scores
