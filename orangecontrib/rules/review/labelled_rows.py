"""A table's labelled rows, prepared so that a model of some rows knows nothing of the others."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from Orange.data import DiscreteVariable, Domain, Table

from orangecontrib.rules.core.data.dataset import Dataset
from orangecontrib.rules.core.data.digests import feature_digests
from orangecontrib.rules.core.data.folds import Fold, deal_folds
from orangecontrib.rules.core.data.sampling import stratified_sample
from orangecontrib.rules.core.progress import SILENT, Progress
from orangecontrib.rules.core.tables import by_name
from orangecontrib.rules.search.binned import Binned
from orangecontrib.rules.search.binning import bin_table
from orangecontrib.rules.search.layout import NO_DIRECTION
from orangecontrib.rules.search.screening import MAX_CELLS, MIN_COLUMNS, screen_columns

_PSEUDO_CLASS = DiscreteVariable("pseudo-class", [str(n) for n in range(64)])


@dataclass(frozen=True)
class LabelledRows:
    """Rows with a label and a weight, in an order that does not depend on the table's."""

    dataset: Dataset
    rows: np.ndarray  # int64: positions in the table; equal records are adjacent
    digests: np.ndarray  # uint64: of their features
    y: np.ndarray  # int32: positions in `classes`
    w: np.ndarray
    groups: np.ndarray  # int64

    @classmethod
    def of(cls, dataset: Dataset, progress: Progress = SILENT) -> "LabelledRows":
        digests, rows = feature_digests(dataset.table, progress), dataset.rows
        rows = rows[np.lexsort([dataset.weights[rows], dataset.y[rows], digests[rows]])]
        arrays = digests, dataset.y, dataset.weights, dataset.group_numbers
        return cls(dataset, rows, *(array[rows] for array in arrays))

    @property
    def data(self) -> Table:
        return self.dataset.table

    @property
    def classes(self) -> np.ndarray:
        return self.dataset.classes

    @property
    def needs_screening(self) -> bool:
        n_columns = self.data.X.shape[1]
        return n_columns > MIN_COLUMNS and len(self.rows) * n_columns > MAX_CELLS

    def folds(self, n_folds: int, seed: int) -> list[Fold]:
        """A row with a count stays whole, or it would vouch for itself."""
        keys, whole = np.full(len(self.data), -1), Dataset(self.data)
        keys[self.rows], whole.grouping = np.arange(len(self.rows)), self.dataset.grouping
        return deal_folds(whole, n_folds, seed, keys)

    def is_held(self, fold: Fold) -> np.ndarray:
        return fold.numbers[self.rows] == fold.number

    def training_weights(self, fold: Fold, limit: int) -> np.ndarray:
        """For about `limit` of the rows that `fold` does not hold out."""
        return stratified_sample(self.y, self.w * ~self.is_held(fold), limit)

    def binned(self, readable: np.ndarray, progress: Progress = SILENT) -> Binned:
        """All rows, in this order and unmerged. Where a table has too many cells to bin, the
        labels of the `readable` rows choose the columns; no other label has a say."""
        domain, X = self.data.domain, self.data.X
        columns = np.arange(X.shape[1])
        if self.needs_screening:
            columns = by_name(domain, columns)
            X = X.tocsc() if sp.issparse(X) else X
            favoured = np.zeros(X.shape[1], dtype=bool)
            facts = self.rows, columns, favoured, self.y, self.w * readable + 1e-12
            columns, _ = screen_columns(X, *facts, progress.part(0, 0.4))
            X = X[:, columns]
        # Bins follow class boundaries, so they are shown classes that mean nothing.
        pseudo = np.full(len(self.data), np.nan)
        pseudo[self.rows] = self.digests % np.uint64(len(_PSEUDO_CLASS.values))
        blind = Table.from_table_rows(self.data, slice(None))
        with blind.unlocked_reference():
            blind.domain = Domain([domain.attributes[c] for c in columns.tolist()], _PSEUDO_CLASS)
            blind.X, blind.Y = X[:], pseudo
        rows = Dataset(blind, None, weights_are_counts=True)
        rows.identifiers = self.dataset.identifiers
        binned = bin_table(rows, progress=progress.part(0.4, 1))
        row_of = np.full(len(self.data), -1)
        row_of[self.rows] = np.arange(len(self.rows))
        return replace(
            binned,
            domain=domain,
            sources=columns[binned.sources],
            codes=binned.codes.take(binned.row_of[self.rows], axis=1),
            rises_for=np.full(binned.n_columns, NO_DIRECTION, dtype=np.int32),
            classes=self.classes,
            y=self.y,
            w=self.w,
            row_of=row_of,
        )
