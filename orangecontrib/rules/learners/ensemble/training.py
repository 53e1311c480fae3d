"""The binned rows that an ensemble learns from, and those that are held out from it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from Orange.data import Table

from orangecontrib.rules.core.alignment import align
from orangecontrib.rules.core.data.dataset import Dataset
from orangecontrib.rules.core.data.folds import Fold
from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.core.progress import SILENT, Progress
from orangecontrib.rules.core.tables import by_rows, read_cells
from orangecontrib.rules.learners.ensemble.options import EnsembleOptions
from orangecontrib.rules.learners.guidance import kept_model
from orangecontrib.rules.search.binned import Binned, encode
from orangecontrib.rules.search.binning import bin_table

MAX_CONDENSED_ROWS = 50_000  # a page of rules gains nothing from more


class HeldOut(NamedTuple):
    codes: Callable[[np.ndarray], np.ndarray]  # uint8 (columns, rows), for the given columns
    y: np.ndarray  # int32
    w: np.ndarray
    covers: np.ndarray  # bool (the expert's rules, rows)
    rows: np.ndarray  # their numbers where they came from

    def codes_within(self, columns: np.ndarray, n_columns: int) -> np.ndarray:
        """Those of all columns, though only the given ones are read."""
        codes = np.zeros((n_columns, len(self.y)), dtype=np.uint8)
        codes[columns] = self.codes(columns)
        return codes


@dataclass(frozen=True)
class TrainingRows:
    dataset: Dataset
    binned: Binned  # all rows
    sample: Binned  # those on which trees grow
    kept: RuleModel | None  # the expert's rules
    kept_labels: np.ndarray  # int64 (their number,); -1 for a class without rows
    covers: np.ndarray  # bool (their number, rows of `sample`)

    @classmethod
    def of(
        cls, dataset: Dataset, options: EnsembleOptions, progress: Progress = SILENT
    ) -> "TrainingRows":
        kept = kept_model(options.knowledge, dataset)
        binned = bin_table(dataset, options.knowledge, progress, options.n_jobs)
        sample = binned.sample(MAX_CONDENSED_ROWS) if options.condense else binned
        if kept is None:
            nothing = np.empty(0, dtype=np.int64), np.empty((0, sample.n_rows), dtype=bool)
            return cls(dataset, binned, sample, None, *nothing)
        matches = kept.matches(dataset.table).T
        covers = np.array([sample.merged(dataset.weights * (2 * met - 1)) > 0 for met in matches])
        labels = dataset.labels_of(kept.rules.targets).astype(np.int64)
        labels = np.ones_like(labels) if dataset.is_numeric else labels
        rows = cls(dataset, binned, sample, kept, labels, covers)
        rest = sample.w * ~covers.any(axis=0)  # the whole pool's trees learn only the rest
        return rows if options.condense or not rest.any() else rows.weighted(rest)

    def weighted(self, w: np.ndarray) -> "TrainingRows":
        return replace(self, sample=self.sample.weighted(w), covers=self.covers[:, w > 0])

    def split(self, fold: Fold) -> tuple["TrainingRows", HeldOut]:
        """A fold of `dataset`, in the bins of all rows."""
        sample = self.sample
        share = sample.w / sample.merged(self.dataset.weights)
        rest, held = (share * sample.merged(w) for w in (fold.rest, fold.held))
        rows = np.flatnonzero(held)
        return self.weighted(rest), HeldOut(
            lambda columns: sample.codes[columns].take(rows, axis=1),
            sample.y[rows],
            held[rows],
            self.covers[:, rows],
            rows,
        )

    def as_held_out(self) -> HeldOut:
        """These rows themselves, for their training accuracy."""
        data = self.sample
        return HeldOut(data.codes.__getitem__, data.y, data.w, self.covers, np.arange(data.n_rows))

    def held_out(self, table: Table, w: np.ndarray) -> HeldOut:
        """Other rows in these bins, without those of classes that have no rows here."""
        binned, table = self.binned, align(table, self.binned.domain)
        if self.dataset.is_numeric:
            y = np.zeros(len(table), dtype=np.int32)
        else:
            y = self.dataset.labels_of(np.fmax(table.Y, 0).astype(int))
        rows = np.flatnonzero((y >= 0) & ~np.isnan(table.Y))

        def codes(columns: np.ndarray) -> np.ndarray:
            values = read_cells(by_rows(table.X), rows, binned.sources[columns])
            encoded = list(map(encode, values.T, map(binned.bins_of, columns.tolist())))
            return np.array(encoded, dtype=np.uint8).reshape(len(columns), len(rows))

        covers = self.kept.matches(table)[rows].T if self.kept else np.empty((0, len(rows)), bool)
        return HeldOut(codes, y[rows], w[rows], covers, rows)
